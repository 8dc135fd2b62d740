#include "decoder/analysis/heap/script_runtimes.h"

#include "decoder/symbols/module_symbols.h"
#include "recorder/format/script_records.h"

/* The symbols by which the recorder finds them. A Lua can be compiled as C++. */
static const struct {
    const char *symbol, *language;
} signs[] = {
    {"lua_newstate", "Lua"},       {"luaL_newstate", "Lua"},
    {"_Z13luaL_newstatev", "Lua"}, {"_ZN2v82V810GetVersionEv", "JavaScript"},
    {"Py_GetVersion", "Python"},
};

static const char *language_of(struct symbols *symbols, const struct module *module)
{
    const struct symbol_table *table = symbols_module(symbols, module, false)->table;
    const GArray *ranges = symbol_table_ranges(table);
    for (guint index = 0; index < ranges->len; index++) {
        const char *name = symbol_table_name(table, &g_array_index(ranges, struct range, index));
        for (size_t sign = 0; sign < G_N_ELEMENTS(signs); sign++)
            if (strcmp(name, signs[sign].symbol) == 0)
                return signs[sign].language;
    }
    return NULL;
}

static bool recorder_has_noted(const struct problems *problems)
{
    for (guint index = 0; index < problems->texts->len; index++)
        if (strstr(g_ptr_array_index(problems->texts, index), SCRIPTS_UNRECORDED_WORDS))
            return true;
    return false;
}

void script_runtimes_note_unrecorded(const struct heap_profile *profile)
{
    struct recording *recording = profile->recording;
    if (recording->contents & CONTENT_SCRIPTS || profile->is_mappings ||
        recorder_has_noted(&recording->problems))
        return;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    for (uint32_t number = 0; number < recording->interned.locations->len; number++) {
        const struct module *module = interned_location(&recording->interned, number)->module;
        const char *language = module && g_hash_table_add(modules, (gpointer)module)
                                   ? language_of(profile->symbols, module)
                                   : NULL;
        if (language)
            problems_add_note(&recording->problems, "%s has a %s runtime, " SCRIPTS_UNRECORDED_WORDS,
                              module->path, language);
    }
}

/* By function and not by module, as a host such as redis has its Lua in the executable. */
static bool runs_scripts(const char *function)
{
    static const char *const prefixes[] = {"_PyEval_EvalFrame", "lua_pcall", "lua_resume", "lj_BC_",
                                           "v8::Function::Call"};
    for (size_t index = 0; index < G_N_ELEMENTS(prefixes); index++)
        if (g_str_has_prefix(function, prefixes[index]))
            return true;
    return false;
}

bool script_runtimes_hide_line(const struct heap_profile *profile, uint32_t site)
{
    if (profile->recording->contents & CONTENT_SCRIPTS)
        return false;
    const struct interned *interned = &profile->recording->interned;
    for (uint32_t stack = heap_profile_site(profile, site)->stack; stack;) {
        struct stack_node node = interned_stack(interned, stack);
        if (runs_scripts(symbols_name(profile->symbols, interned_location(interned, node.location))))
            return true;
        stack = node.parent;
    }
    return false;
}
