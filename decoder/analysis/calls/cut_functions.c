#include "decoder/analysis/calls/cut_functions.h"

#include "decoder/symbols/import_calls.h"
#include "decoder/symbols/module_symbols.h"

enum { MOST_NAMED = 5 };

static void free_imports(gpointer imports)
{
    import_calls_deinit(imports);
    g_free(imports);
}

/* A C++ file's static constructors end in a jump to __cxa_atexit, which takes no time worth a note. */
static bool only_registers_destructor(struct symbols *symbols, const struct location *function,
                                      GHashTable *imports_by_module)
{
    struct module_symbols *module =
        function->module ? symbols_module(symbols, function->module, false) : NULL;
    if (!module || !module->files.binary)
        return false;
    struct import_calls *imports = g_hash_table_lookup(imports_by_module, module);
    if (!imports) {
        import_calls_init(imports = g_new(struct import_calls, 1), module->files.binary);
        g_hash_table_insert(imports_by_module, module, imports);
    }
    bool registers = false;
    for (uint64_t offset = module_symbols_function_size(module, function->address); offset > 0; offset--) {
        const char *import = import_calls_find_jump(imports, function->address + offset);
        if (import && strcmp(import, "__cxa_atexit") != 0)
            return false;
        registers |= import != NULL;
    }
    return registers;
}

/* By name, which a compiler's copies of a function share. */
static GHashTable *find_names(const struct call_profile *profile)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) imports_by_module = g_hash_table_new_full(NULL, NULL, NULL, free_imports);
    GHashTableIter iterator;
    gpointer number;
    for (g_hash_table_iter_init(&iterator, profile->recording->cut_functions);
         g_hash_table_iter_next(&iterator, &number, NULL);) {
        const struct location *function =
            interned_location(&profile->recording->interned, GPOINTER_TO_UINT(number));
        if (!only_registers_destructor(profile->symbols, function, imports_by_module))
            g_hash_table_add(names, (gpointer)symbols_definition(profile->symbols, function)->function);
    }
    return names;
}

void cut_functions_note(const struct call_profile *profile)
{
    g_autoptr(GHashTable) names = find_names(profile);
    g_autoptr(GPtrArray) ranked = call_profile_ranked(profile, CALL_ORDER_CALLS);
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned count = 0;
    for (guint rank = 0; rank < ranked->len; rank++) {
        const char *name = ((const struct call_function *)ranked->pdata[rank])->definition->function;
        if (g_hash_table_remove(names, name) && count++ < MOST_NAMED)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   symbols_short_name(profile->symbols, name));
    }
    if (count > MOST_NAMED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMED);
    if (count)
        problems_add_note(
            &profile->recording->problems,
            "the time of a tail call from %s is missing where it returned straight to code that is not "
            "measured. To see it, build with -fno-optimize-sibling-calls.",
            text->str);
}
