#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/analysis/diff/function_match.h"
#include "decoder/symbols/demangle.h"
#include "decoder/symbols/names.h"
#include "decoder/symbols/ranges.h"

static void test_symbols_lose_their_mangling_and_suffixes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"parse.isra.0.cold", "parse"},
        {"parse.part.3", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main.coldStart", "main.coldStart"},
        {"_ZN4shop3addEi.constprop.0", "shop::add(int)"},
        {"_ZN4shop4fill17h0123456789abcdefE.llvm.123", "shop::fill"},
        {"_Znot_valid", "_Znot_valid"},
    };
    struct names names;
    names_init(&names);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(names_demangle(&names, cases[i][0]), cases[i][1]);
    names_deinit(&names);
}

/* Each level is P<T, T> of the one below, by a reference back: the name doubles. */
static char *doubling_type(unsigned levels)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    GString *type = g_string_new("1PI");
    for (unsigned level = 1; level < levels; level++)
        g_string_append(type, "S0_I");
    g_string_append(type, "iiE");
    for (unsigned level = 1; level < levels; level++)
        g_string_append_printf(type, "S%c_E", digits[level]);
    return g_string_free(type, FALSE);
}

static void test_names_that_double_lose_their_arguments_and_stay_apart(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"_Z1fI", "EvPT_", "f<...>(... #", "f<>"},
        {"_ZNK3BoxI", "E4openEv", "Box<...>::open(... #", "Box<>::open"},
        {"_ZZ1fI", "EvPT_ENKUlvE_clEv", "f<...>::{lambda()#1}::operator()(... #",
         "f<>::{lambda#1}::operator()"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char *names[2];
        for (unsigned variant = 0; variant < 2; variant++) {
            g_autofree char *type = doubling_type(33 + variant);
            g_autofree char *symbol = g_strconcat(cases[i][0], type, cases[i][1], NULL);
            names[variant] = demangle_symbol(symbol);
            assert_true(g_str_has_prefix(names[variant], cases[i][2]));
            assert_int_equal(strlen(names[variant]), strlen(cases[i][2]) + strlen("5f0e2c1a9b3d)"));
        }
        g_autofree char *first = names[0], *second = names[1], *short_name = name_shorten(first);
        assert_string_not_equal(first, second);
        assert_string_equal(short_name, cases[i][3]);
    }
    g_autofree char *type = doubling_type(2), *symbol = g_strconcat("_Z1fI", type, "Evv", NULL);
    g_autofree char *whole = demangle_symbol(symbol);
    assert_string_equal(whole, "void f<P<P<int, int>, P<int, int> > >()");
}

static void test_short_names_keep_what_tells_functions_apart(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"void std::vector<int, A<int> >::insert<int>(int&&) const &", "std::vector<>::insert<>"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"bool ns::operator< <int>(A<int> const&, A<int> const&)", "ns::operator<<>"},
        {"A<int>::operator()(int) const", "A<>::operator()"},
        {"A::operator->() const", "A::operator->"},
        {"(anonymous namespace)::name[abi:cxx11]()", "name"},
        {"main::{lambda(int)#2}::operator()(int) const", "main::{lambda#2}::operator()"},
        {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", "alloc::vec::Vec<>::drop"},
        {"core::fmt::num::<impl core::fmt::Debug for usize>::fmt", "core::fmt::num::fmt"},
        {"virtual thunk to A::f()", "virtual thunk to A::f()"},
        {"function <game.lua:12>", "function <game.lua:12>"},
        {"keep<double, int>", "keep<>"},
        {"std::function<void ()>& std::function<void ()>::operator=<main::{lambda()#1}>(int&&)",
         "std::function<>::operator=<>"},
        {"S<char, T<char> > std::operator+<char, T<char> >(char const*, S<char, T<char> >&&)",
         "std::operator+<>"},
        {"bool operator==<A<int> >(A<int>)", "operator==<>"},
        {"O& operator<< <A<int> >(O&, A<int>)", "operator<<<>"},
        {"operator<<A<int> >", "operator<<>"},
        {"operator<<<A<int> >", "operator<<<>"},
        {"auto A::operator<=><B<int> >(B<int>)", "A::operator<=><>"},
        {"int A::operator[]<B<int> >(B<int>)", "A::operator[]<>"},
        {"lib::operator\"\" _km(unsigned long long)", "lib::operator\"\" _km"},
        {"std::enable_if<(3)<(4), void>::type small<3>()", "small<>"},
        {"std::enable_if<((5)>(4)), void>::type large<5>()", "large<>"},
        {"std::enable_if<(5)>=(4), void>::type large<5>()", "large<>"},
        {"void java.util.ArrayList.<init>(int)", "java.util.ArrayList.<init>"},
        {"Lshop/Cart;::<clinit>", "Lshop/Cart;::<clinit>"},
        {"py::f.<locals>.g:<frozen os>", "py::f.<locals>.g:<frozen os>"},
        {"core::mem::drop::<u8>", "core::mem::drop"},
        {"(unknown)", "(unknown)"},
        {"(trace 3)", "(trace 3)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = name_shorten(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void test_paths_are_joined_once_and_lose_their_dots(void **state)
{
    (void)state;
    struct names names;
    names_init(&names);
    assert_string_equal(names_path(&names, "/no/build", "../src/./a.c"), "/no/src/a.c");
    assert_string_equal(names_path(&names, "./malloc", "./malloc/arena.c"), "malloc/arena.c");
    assert_string_equal(names_path(&names, "./malloc", "../../x.h"), "../x.h");
    names_deinit(&names);
}

static void test_flattened_ranges_agree_with_a_plain_search(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 300; round++) {
        struct range all[12];
        g_autoptr(GArray) ranges = ranges_new();
        for (uint32_t i = 0; i < G_N_ELEMENTS(all); i++) {
            uint64_t start = g_rand_int_range(random, 0, 40);
            all[i] = (struct range){start, start + g_rand_int_range(random, 0, 15), i,
                                    g_rand_int_range(random, 0, 3)};
            ranges_add(ranges, all[i]);
        }
        ranges_flatten(ranges);
        for (uint64_t address = 0; address < 60; address++) {
            uint32_t best = NO_INDEX;
            for (uint32_t i = 0; i < G_N_ELEMENTS(all); i++) {
                if (all[i].start <= address && address < all[i].end &&
                    (best == NO_INDEX || all[i].rank > all[best].rank))
                    best = i;
            }
            assert_int_equal(ranges_owner(ranges, address), best);
        }
    }
}

static void test_source_maps_replace_whole_folders(void **state)
{
    (void)state;
    const char *const maps[] = {"/build/=/src", ".=/debian", NULL};
    static const char *const cases[][2] = {
        {"/build/a.c", "/src/a.c"}, {"/builder/a.c", "/builder/a.c"}, {"malloc/a.c", "/debian/malloc/a.c"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = coverage_map_path(maps, cases[i][0]);
        assert_string_equal(path, cases[i][1]);
    }
}

static void test_functions_match_across_checkouts_but_not_in_doubt(void **state)
{
    (void)state;
    const struct function_identity old[] = {{"init", "/1/net/util.c"}, {"init", "/1/disk/util.c"},
                                            {"add(int)", "/1/a.cc"},   {"moved", "/1/a.cc"},
                                            {"twin", "/1/b.c"},        {"twin", "/1/c.c"}};
    const struct function_identity new[] = {{"init", "/2/disk/util.c"},
                                            {"init", "/2/net/util.c"},
                                            {"add(long)", "/2/a.cc"},
                                            {"moved", "/2/z.cc"},
                                            {"twin", "/2/d.c"}};
    const uint32_t expected[] = {1, 0, 2, 3, NO_MATCH};
    g_autofree uint32_t *matches = functions_match(old, G_N_ELEMENTS(old), new, G_N_ELEMENTS(new));
    assert_memory_equal(matches, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_symbols_lose_their_mangling_and_suffixes),
        cmocka_unit_test(test_names_that_double_lose_their_arguments_and_stay_apart),
        cmocka_unit_test(test_short_names_keep_what_tells_functions_apart),
        cmocka_unit_test(test_paths_are_joined_once_and_lose_their_dots),
        cmocka_unit_test(test_flattened_ranges_agree_with_a_plain_search),
        cmocka_unit_test(test_source_maps_replace_whole_folders),
        cmocka_unit_test(test_functions_match_across_checkouts_but_not_in_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
