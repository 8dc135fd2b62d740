#include "decoder/analysis/leaks/scanned_memory.h"

bool scanned_memory_init(struct scanned_memory *memory, const struct memory_scan *scan,
                         struct interned *interned)
{
    memory->pointers = scan->sections[SECTION_POINTERS];
    memory->ranges = ranges_new();
    memory->thread_locals = ranges_new();
    bool is_whole = scan_facts_read(&memory->facts, scan->sections[SECTION_FACTS], interned);
    for (uint32_t index = 0; index < memory->facts.areas->len; index++) {
        const struct scanned_area *area = &g_array_index(memory->facts.areas, struct scanned_area, index);
        struct range range = {area->start, area->end, index, area->kind};
        ranges_add(memory->ranges, range);
        if (area->kind == SCAN_AREA_THREAD_LOCAL)
            ranges_add(memory->thread_locals, range);
    }
    ranges_flatten(memory->ranges);
    ranges_flatten(memory->thread_locals);
    return is_whole;
}

void scanned_memory_deinit(struct scanned_memory *memory)
{
    scan_facts_deinit(&memory->facts);
    g_array_unref(memory->ranges);
    g_array_unref(memory->thread_locals);
}

const struct scanned_area *scanned_area_at(const struct scanned_memory *memory, uint64_t address)
{
    static const struct scanned_area elsewhere = {.kind = SCAN_AREA_MAPPING, .name = ""};
    uint32_t index = ranges_owner(memory->ranges, address);
    return index == NO_INDEX ? &elsewhere : &g_array_index(memory->facts.areas, struct scanned_area, index);
}

const struct scanned_module *scanned_module_of(const struct scanned_memory *memory,
                                               const struct scanned_area *area)
{
    return area->kind >= SCAN_AREA_MODULE
               ? &g_array_index(memory->facts.modules, struct scanned_module, area->label)
               : NULL;
}

bool scanned_memory_has_role(const struct scanned_memory *memory, enum module_role role)
{
    for (unsigned index = 0; index < memory->facts.modules->len; index++)
        if (g_array_index(memory->facts.modules, struct scanned_module, index).role == role)
            return true;
    return false;
}
