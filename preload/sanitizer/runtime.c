#include "preload/sanitizer/runtime.h"

#include <string.h>
#include <sys/auxv.h>

#include "preload/base/lookup.h"
#include "recorder/base/prefix.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

#define IN_EVERY_RUNTIME "__sanitizer_set_report_path"
#define INSTALL_HOOKS "__sanitizer_install_malloc_and_free_hooks"

/* The first that a runtime has tells its allocator. */
static const struct {
    const char *symbol;
    enum sanitizer_allocator allocator;
} signs[] = {{"__asan_init", SANITIZER_ADDRESS},
             {"__tsan_init", SANITIZER_THREAD},
             {"__sanitizer_get_allocated_size", SANITIZER_OTHER}};

enum {
    SIGN_COUNT = sizeof signs / sizeof *signs,
    OPERATORS_MAX = 64, /* 20 forms, each in two symbol tables */
    FUNCTION_GAP_MAX = 64
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_runtime_library(const struct link_map *library)
{
    static const char *const names[] = {"libasan",   "libtsan",      "liblsan", "libubsan",
                                        "libhwasan", "libclang_rt.", NULL};
    return lookup_symbol(library, IN_EVERY_RUNTIME) && starts_with_any(basename(library->l_name), names);
}

enum sanitizer_allocator sanitizer_allocator_of_library(const struct link_map *library)
{
    if (!is_runtime_library(library) || !lookup_symbol(library, INSTALL_HOOKS))
        return SANITIZER_NO_ALLOCATOR;
    for (size_t i = 0; i < SIGN_COUNT; i++)
        if (lookup_symbol(library, signs[i].symbol))
            return signs[i].allocator;
    return SANITIZER_NO_ALLOCATOR;
}

struct search {
    struct sanitizer_runtime runtime;
    uintptr_t entry, main;
    struct code_range operators[OPERATORS_MAX];
    size_t operator_count;
    bool is_found, has_sign[SIGN_COUNT];
};

/* The linker keeps the runtime's code in one piece, so these span its other functions too. Only what gcc
 * takes for cold lies apart, before the entry point. None of these names is one that programs define to be
 * called back, as they do __asan_on_error. */
static bool spans_runtime(const struct search *search, const struct module_symbol *symbol)
{
    static const char *const prefixes[] = {"_ZN11__sanitizer",
                                           "_ZN6__asan",
                                           "_ZN6__tsan",
                                           "_ZN6__msan",
                                           "_ZN6__lsan",
                                           "_ZN7__ubsan",
                                           "__interceptor_",
                                           "___interceptor_",
                                           "__ubsan_handle_",
                                           "__sanitizer_get_",
                                           NULL};
    return symbol->address > search->entry && starts_with_any(symbol->name, prefixes);
}

static void note_symbol(void *context, const struct module_symbol *symbol)
{
    struct search *search = context;
    if (strcmp(symbol->name, "main") == 0)
        search->main = symbol->address;
    if (!symbol->is_function || symbol->name[0] != '_')
        return;
    if (spans_runtime(search, symbol))
        code_range_add(&search->runtime.code,
                       (struct code_range){symbol->address, symbol->address + symbol->size});
    static const char *const operators[] = {"_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", NULL};
    if (starts_with_any(symbol->name, operators) && search->operator_count < OPERATORS_MAX)
        search->operators[search->operator_count++] =
            (struct code_range){symbol->address, symbol->address + symbol->size};
    search->is_found |= strcmp(symbol->name, IN_EVERY_RUNTIME) == 0;
    if (strcmp(symbol->name, INSTALL_HOOKS) == 0)
        search->runtime.install_hooks = symbol->address;
    for (size_t i = 0; i < SIGN_COUNT; i++)
        search->has_sign[i] |= strcmp(symbol->name, signs[i].symbol) == 0;
}

/* new and delete may come last in the runtime. Those that lie elsewhere are the program's own. */
static void add_adjoining_operators(struct search *search)
{
    struct code_range *code = &search->runtime.code;
    for (size_t round = 0; round < search->operator_count; round++)
        for (size_t i = 0; i < search->operator_count; i++)
            if (search->operators[i].start - code->end < FUNCTION_GAP_MAX)
                code_range_add(code, search->operators[i]);
}

/* Stripped, gcc's static runtime is known only by what it stands in for, and by its texts. */
static bool hides_runtime(const struct loaded_module *module)
{
    static const char text[] = "CHECK failed: ";
    return lookup_symbol(module->map, "malloc") && lookup_symbol(module->map, "pthread_create") &&
           lookup_symbol(module->map, "sigaction") &&
           module_find_bytes(module, "Sanitizer", strlen("Sanitizer")) &&
           module_find_bytes(module, text, sizeof text - 1);
}

static struct sanitizer_runtime search_executable(const struct loaded_module *module)
{
    struct search search = {.entry = getauxval(AT_ENTRY)};
    /* Spares other programs the search. With -static-libasan, gcc exports only what stands in for libc's. */
    if (lookup_symbol(module->map, IN_EVERY_RUNTIME) || lookup_symbol(module->map, "malloc"))
        module_symbols_visit(module, note_symbol, &search);
    if (!search.is_found && hides_runtime(module)) {
        problem_note(
            true,
            "%s is not recorded: without symbols its sanitizer's runtime cannot be told from its own code; "
            "do not strip it, or link the runtime dynamically",
            module->path);
        return (struct sanitizer_runtime){{module->start, module->end}, SANITIZER_UNKNOWN, 0};
    }
    add_adjoining_operators(&search);
    /* Where functions were put in another order, the span holds the program's own. */
    if (!search.is_found || code_range_holds(search.runtime.code, search.main))
        return (struct sanitizer_runtime){0};
    for (size_t i = SIGN_COUNT; search.runtime.install_hooks && i-- > 0;)
        if (search.has_sign[i])
            search.runtime.allocator = signs[i].allocator;
    return search.runtime;
}

struct sanitizer_runtime sanitizer_runtime_in(const struct loaded_module *module)
{
    static struct sanitizer_runtime in_executable;
    static bool has_searched;
    if (module->is_executable) {
        if (!has_searched)
            in_executable = search_executable(module);
        has_searched = true;
        return in_executable;
    }
    if (!is_runtime_library(module->map))
        return (struct sanitizer_runtime){0};
    return (struct sanitizer_runtime){{module->start, module->end},
                                      sanitizer_allocator_of_library(module->map),
                                      (uintptr_t)lookup_address(module->map, INSTALL_HOOKS, NULL)};
}
