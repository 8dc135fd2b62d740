#include "decoder/analysis/unmeasured/unwind_gaps.h"

#include <elfutils/libdw.h>
#include <stdlib.h>

#include "decoder/analysis/unmeasured/reasons.h"
#include "decoder/base/compare.h"
#include "decoder/symbols/ranges.h"

enum {
    MOST_PROBES = 2048,
    LARGEST_PADDING = 64,
    START_FILES_SIZE = 256, /* what crtbegin.o puts in every module stays below this */
    LEAST_PERCENT = 2,
};

bool module_is_go(const struct module_symbols *module)
{
    if (elf_file_has(module->files.binary, ".go.buildinfo"))
        return true;
    const GArray *symbols = symbol_table_ranges(module->table);
    for (guint i = 0; i < symbols->len; i++)
        if (strcmp(symbol_table_name(module->table, &g_array_index(symbols, struct range, i)),
                   "runtime.mallocgc") == 0)
            return true;
    return false;
}

/* The start files, the compiler's helpers and the linker's stubs, which no user can change. */
static bool is_toolchain_code(const char *name)
{
    static const char *const names[] = {"_init",
                                        "_fini",
                                        "_start",
                                        "call_weak_fn",
                                        "__wrap_main",
                                        "frame_dummy",
                                        "register_tm_clones",
                                        "deregister_tm_clones",
                                        "call_gmon_start",
                                        "_PROCEDURE_LINKAGE_TABLE_",
                                        NULL};
    return g_str_has_prefix(name, "__") || g_strv_contains(names, name) || strstr(name, "$plt");
}

static bool has_start_within(const GArray *starts, uint64_t start, uint64_t end)
{
    size_t count = addresses_up_to(starts, end - 1);
    return count > 0 && g_array_index(starts, uint64_t, count - 1) >= start;
}

static bool overlaps_function(const GArray *functions, const struct range *symbol)
{
    size_t count = addresses_up_to(functions, symbol->end - 1);
    const struct counted_function *last =
        count ? &g_array_index(functions, struct counted_function, count - 1) : NULL;
    return last && last->address + last->size > symbol->start;
}

static int compare_addresses(const void *left, const void *right)
{
    const struct counted_function *a = left, *b = right;
    return COMPARE(a->address, b->address);
}

void unwind_gaps_add_functions(struct module_counts *counts, struct module_symbols *module)
{
    const GArray *starts = module_symbols_function_starts(module),
                 *symbols = symbol_table_ranges(module->table);
    if (starts->len == 0)
        return;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct counted_function));
    /* A symbol inside another cuts that one's range in pieces. The first piece decides. */
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *reason = module_is_go(module) ? REASON_GO : REASON_NO_UNWIND_ENTRY;
    for (guint i = 0; i < symbols->len; i++) {
        const struct range *symbol = &g_array_index(symbols, struct range, i);
        const char *name = symbol_table_name(module->table, symbol);
        bool continues = i > 0 && symbol[-1].end == symbol->start;
        if ((!g_hash_table_add(seen, (gpointer)name) && continues) || is_toolchain_code(name) ||
            has_start_within(starts, symbol->start, symbol->end) ||
            overlaps_function(counts->functions, symbol))
            continue;
        struct counted_function function = {.address = symbol->start,
                                            .size = (uint32_t)MIN(symbol->end - symbol->start, UINT32_MAX),
                                            .is_split_part = strstr(name, ".cold"),
                                            .not_measured = reason};
        g_array_append_val(found, function);
    }
    if (found->len == 0)
        return;
    g_array_append_vals(counts->functions, found->data, found->len);
    g_array_sort(counts->functions, compare_addresses);
}

static bool is_described(Dwarf_CFI *table, const GArray *starts, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    bool found = has_start_within(starts, address, address + LARGEST_PADDING) ||
                 dwarf_cfi_addrframe(table, address, &frame) == 0;
    free(frame);
    return found;
}

double unwind_gaps_share(struct module_symbols *module)
{
    struct elf_file *binary = module->files.binary;
    Dwarf_CFI *table =
        binary && !elf_file_has(module->files.symbols, ".symtab") ? dwarf_getcfi_elf(binary->elf) : NULL;
    if (!table)
        return 0;
    const GArray *starts = module_symbols_function_starts(module);
    uint64_t text = elf_file_section_address(binary, ".text"), size = elf_file_section(binary, ".text").size;
    uint64_t step = size / MOST_PROBES + 1, missing = 0;
    for (uint64_t offset = 0; offset < size; offset += step)
        missing += is_described(table, starts, text + offset) ? 0 : MIN(step, size - offset);
    dwarf_cfi_end(table);
    return missing > START_FILES_SIZE && missing * 100 >= size * LEAST_PERCENT
               ? (double)missing / (double)size
               : 0;
}
