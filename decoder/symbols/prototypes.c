#include "decoder/symbols/prototypes.h"

#include "decoder/arch/processors.h"
#include "decoder/symbols/die.h"
#include "decoder/symbols/prototype_reader.h"

enum { MAX_SCOPE_DEPTH = 64 };

struct prototypes {
    struct debug_info *info;
    const struct symbol_table *table;
    struct dwarf_image own_image; /* empty where the module's has the lists of locations */
    struct dwarf_view main, supplement;
    GHashTable *known; /* address -> struct prototype *, or NULL */
};

struct prototypes *prototypes_new(struct debug_info *info, const struct symbol_table *table)
{
    struct prototypes *prototypes = g_new0(struct prototypes, 1);
    prototypes->info = info;
    prototypes->table = table;
    prototypes->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)prototype_free);
    if (info->image.is_copy)
        dwarf_image_extract(&prototypes->own_image, info->files->debug, debug_sections_with_locations);
    dwarf_view_init(&prototypes->main, info->image.is_copy ? &prototypes->own_image : &info->image);
    dwarf_view_init(&prototypes->supplement, &info->supplement_image);
    if (prototypes->main.dwarf && prototypes->supplement.dwarf)
        dwarf_setalt(prototypes->main.dwarf, prototypes->supplement.dwarf);
    return prototypes;
}

void prototypes_free(struct prototypes *prototypes)
{
    if (!prototypes)
        return;
    g_hash_table_unref(prototypes->known);
    dwarf_view_deinit(&prototypes->main);
    dwarf_view_deinit(&prototypes->supplement);
    dwarf_image_deinit(&prototypes->own_image);
    g_free(prototypes);
}

static bool starts_at(Dwarf_Die *function, const struct function_entry *entry)
{
    bool is_list = dwarf_hasattr(function, DW_AT_ranges);
    Dwarf_Addr base = 0, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;)
        if (start + (is_list && base == 0 ? entry->split_base : 0) == entry->address)
            return true;
    return false;
}

static bool find_definition(Dwarf_Die *scope, const struct function_entry *entry, unsigned depth,
                            Dwarf_Die *found)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram && starts_at(&child, entry)) {
            *found = child;
            return true;
        }
        if (depth < MAX_SCOPE_DEPTH && find_definition(&child, entry, depth + 1, found))
            return true;
    }
    return false;
}

static struct prototype *read_definition(struct prototypes *prototypes, uint64_t address)
{
    struct debug_info *info = prototypes->info;
    const struct processor *processor = processor_find(info->files->debug->machine);
    uint32_t index = ranges_owner(info->unit_ranges, address);
    struct unit_entry *unit =
        index == NO_INDEX ? NULL : &g_array_index(info->units, struct unit_entry, index);
    Dwarf_Die root, function;
    if (!processor || !unit || !dwarf_offdie(prototypes->main.dwarf, unit->offset, &root))
        return NULL;
    struct function_facts facts = {.entry = {.processor = processor, .address = address},
                                   .symbol = symbol_table_find(prototypes->table, address),
                                   .is_global = symbol_table_is_global(prototypes->table, address)};
    struct split_unit split = {0};
    if (debug_info_open_split(info, unit, &root, &split)) {
        dwarf_lowpc(&root, &facts.entry.split_base);
        root = split.root;
    }
    struct prototype *prototype = find_definition(&root, &facts.entry, 0, &function)
                                      ? prototype_read_definition(&function, facts, info->names)
                                      : NULL;
    split_unit_deinit(&split);
    return prototype;
}

const struct prototype *prototypes_at(struct prototypes *prototypes, uint64_t address)
{
    gpointer prototype;
    if (!g_hash_table_lookup_extended(prototypes->known, GSIZE_TO_POINTER(address), NULL, &prototype)) {
        prototype = read_definition(prototypes, address);
        g_hash_table_insert(prototypes->known, GSIZE_TO_POINTER(address), prototype);
    }
    return prototype;
}
