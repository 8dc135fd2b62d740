#include "decoder/symbols/variables.h"

#include "decoder/symbols/module_symbols.h"
#include "decoder/symbols/variable_types.h"

/* NULL if the address is in none. */
static const struct range *find_symbol(struct module_symbols *module, uint64_t address, bool is_thread_local)
{
    struct symbol_table **table = &module->variables[is_thread_local];
    if (!*table)
        *table = symbol_table_of_type(module->files.symbols, is_thread_local ? STT_TLS : STT_OBJECT);
    const GArray *ranges = symbol_table_ranges(*table);
    size_t before = addresses_up_to(ranges, address);
    const struct range *range = before ? &g_array_index(ranges, struct range, before - 1) : NULL;
    return range && address < range->end ? range : NULL;
}

uint64_t variable_bytes_left(struct symbols *symbols, const struct module *module, uint64_t address,
                             bool is_thread_local)
{
    const struct range *range = find_symbol(symbols_module(symbols, module, false), address, is_thread_local);
    return range ? range->end - address : 0;
}

/* gcc names a function's static variable "count.0", and clang "function.count". */
static GString *source_name(struct module_symbols *module, const char *symbol)
{
    GString *name = g_string_new(names_demangle(module->names, symbol));
    const char *dot = strrchr(name->str, '.');
    if (dot && dot > name->str && strspn(dot + 1, G_CSET_DIGITS) == strlen(dot + 1))
        g_string_truncate(name, (size_t)(dot - name->str));
    return name;
}

const char *variable_name(struct symbols *symbols, const struct module *module, uint64_t address,
                          bool is_thread_local)
{
    struct module_symbols *entry = symbols_module(symbols, module, false);
    const struct range *range = find_symbol(entry, address, is_thread_local);
    if (!range)
        return module_symbols_offset_name(entry, address);
    GString *name = source_name(entry, symbol_table_name(entry->variables[is_thread_local], range));
    /* A lone pointer has no members, and those of a library's inner variable would say nothing. */
    if (range->end - range->start > sizeof(uint64_t) && name->str[0] != '_' &&
        symbols_module(symbols, module, true)->debug) {
        if (!entry->variable_types)
            entry->variable_types = variable_types_new(entry->debug);
        variable_types_append_members(entry->variable_types, range->start, is_thread_local,
                                      address - range->start, name);
    }
    return names_take(entry->names, g_string_free(name, false));
}
