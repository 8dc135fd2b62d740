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
    GHashTable *units; /* struct unit_entry * -> GHashTable *: a function's address -> its entry's offset */
    GHashTable *known; /* address -> struct prototype *, or NULL */
};

struct prototypes *prototypes_new(struct debug_info *info, const struct symbol_table *table)
{
    struct prototypes *prototypes = g_new0(struct prototypes, 1);
    prototypes->info = info;
    prototypes->table = table;
    prototypes->units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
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
    g_hash_table_unref(prototypes->units);
    g_hash_table_unref(prototypes->known);
    dwarf_view_deinit(&prototypes->main);
    dwarf_view_deinit(&prototypes->supplement);
    dwarf_image_deinit(&prototypes->own_image);
    g_free(prototypes);
}

static void index_functions(Dwarf_Die *scope, uint64_t split_base, unsigned depth, GHashTable *offsets)
{
    Dwarf_Die child;
    for (int is_last = dwarf_child(scope, &child); !is_last; is_last = dwarf_siblingof(&child, &child)) {
        bool is_function = dwarf_tag(&child) == DW_TAG_subprogram;
        Dwarf_Addr base = 0, start, end;
        for (ptrdiff_t next = 0;
             is_function && (next = dwarf_ranges(&child, next, &base, &start, &end)) > 0;) {
            start += base == 0 && dwarf_hasattr(&child, DW_AT_ranges) ? split_base : 0;
            g_hash_table_insert(offsets, GSIZE_TO_POINTER(start), GSIZE_TO_POINTER(dwarf_dieoffset(&child)));
        }
        if (depth < MAX_SCOPE_DEPTH)
            index_functions(&child, split_base, depth + 1, offsets);
    }
}

static bool find_definition(struct prototypes *prototypes, const struct unit_entry *unit, Dwarf_Die *root,
                            const struct function_entry *entry, Dwarf_Die *function)
{
    GHashTable *offsets = g_hash_table_lookup(prototypes->units, unit);
    if (!offsets) {
        g_hash_table_insert(prototypes->units, (gpointer)unit, offsets = g_hash_table_new(NULL, NULL));
        index_functions(root, entry->split_base, 0, offsets);
    }
    Dwarf_Off offset = GPOINTER_TO_SIZE(g_hash_table_lookup(offsets, GSIZE_TO_POINTER(entry->address)));
    return offset && dwarf_offdie(dwarf_cu_getdwarf(root->cu), offset, function);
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
    struct prototype *prototype = find_definition(prototypes, unit, &root, &facts.entry, &function)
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
