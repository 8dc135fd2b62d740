#include "recorder/base/callee_role.h"

#include <stdbool.h>
#include <string.h>

#include "recorder/base/prefix.h"

struct known_name {
    const char *text;
    enum callee_role role;
};

static const struct known_name prefixes[] = {
    {"__stack_chk_fail", ROLE_FAILED_CHECK},
    {"__cxa_throw_bad_array_new_length", ROLE_FAILED_CHECK},
    {"__cxa_bad_cast", ROLE_FAILED_CHECK},
    {"__cxa_bad_typeid", ROLE_FAILED_CHECK},
    {"__asan_report_", ROLE_FAILED_CHECK},
    {"__asan_stack_malloc_", ROLE_FAILED_CHECK},
    {"__ubsan_handle_", ROLE_FAILED_CHECK},
    {"__msan_warning", ROLE_FAILED_CHECK},
    {"__cxa_guard_acquire", ROLE_STATIC_GUARD},
    {"__cxa_begin_catch", ROLE_CATCH},
    {"_Zdl", ROLE_CLEANUP},
    {"_Zda", ROLE_CLEANUP},
};

/* Both of Rust's manglings spell a path as names after their lengths, and these start in "4core". */
static const struct known_name rust_paths[] = {
    {"9panicking11panic_const", ROLE_FAILED_CHECK},
    {"9panicking18panic_bounds_check", ROLE_FAILED_CHECK},
    {"9panicking30panic_null_pointer_dereference", ROLE_FAILED_CHECK},
    {"9panicking31panic_invalid_enum_construction", ROLE_FAILED_CHECK},
    {"9panicking36panic_misaligned_pointer_dereference", ROLE_FAILED_CHECK},
};

static enum callee_role rust_role(const char *path)
{
    for (size_t i = 0; i < sizeof rust_paths / sizeof *rust_paths; i++)
        if (starts_with(path, rust_paths[i].text))
            return rust_paths[i].role;
    return starts_with(path, "3ptr") && strstr(path, "drop_in_place") ? ROLE_CLEANUP : ROLE_NONE;
}

/* "_ZN1AD1Ev", or with libc++'s tag "_ZN1AD1B8ne190107Ev". In debug information gcc writes D4. */
static bool is_destructor(const char *symbol)
{
    const char *end = symbol + strlen(symbol);
    if (!starts_with(symbol, "_Z") || end[-2] != 'E' || end[-1] != 'v')
        return false;
    for (const char *next = symbol; (next = strchr(next, 'D')); next++)
        if (((next[1] >= '0' && next[1] <= '2') || next[1] == '4') && (next + 4 == end || next[2] == 'B'))
            return true;
    return false;
}

enum callee_role callee_role_of(const char *symbol)
{
    if (symbol[0] != '_')
        return ROLE_NONE;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (symbol[1] == prefixes[i].text[1] && starts_with(symbol, prefixes[i].text))
            return prefixes[i].role;
    if (symbol[1] == 'R' || starts_with(symbol, "_ZN4core")) {
        const char *path = strstr(symbol, "4core");
        return path ? rust_role(path + strlen("4core")) : ROLE_NONE;
    }
    return is_destructor(symbol) ? ROLE_CLEANUP : ROLE_NONE;
}
