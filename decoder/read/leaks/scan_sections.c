#include "decoder/read/leaks/scan_sections.h"

static bool read_range(struct cursor *cursor, struct scanned_area *area)
{
    uint64_t size;
    return cursor_read_varint(cursor, &area->start) && cursor_read_varint(cursor, &size) &&
           !__builtin_add_overflow(area->start, size, &area->end);
}

static bool read_area(struct scan_facts *facts, struct cursor *cursor, struct interned *interned)
{
    struct scanned_area area;
    uint64_t kind;
    if (!cursor_read_varint(cursor, &kind) || kind >= SCAN_AREA_KIND_COUNT || !read_range(cursor, &area) ||
        !cursor_read_varint(cursor, &area.label) || !interned_read_string(interned, cursor, &area.name) ||
        (kind >= SCAN_AREA_MODULE && area.label >= facts->modules->len))
        return false;
    area.kind = (enum scan_area)kind;
    g_array_append_val(facts->areas, area);
    return true;
}

static bool read_module(struct scan_facts *facts, struct cursor *cursor, struct interned *interned)
{
    struct scanned_area area = {.kind = SCAN_AREA_MODULE, .label = facts->modules->len, .name = ""};
    struct module file = {0};
    struct cursor build_id;
    uint64_t bias, role;
    if (!read_range(cursor, &area) || !cursor_read_varint(cursor, &bias) ||
        !cursor_read_varint(cursor, &role) || !interned_read_string(interned, cursor, &file.path) ||
        !cursor_read_counted(cursor, &build_id) || cursor_left(&build_id) > BUILD_ID_MAX_SIZE ||
        !cursor_read_varint(cursor, &file.content_hash))
        return false;
    file.build_id_size = (uint8_t)cursor_left(&build_id);
    cursor_read(&build_id, file.build_id, file.build_id_size);
    struct scanned_module module = {interned_add_module(interned, &file), bias,
                                    role <= ROLE_ALLOCATOR ? (enum module_role)role : ROLE_ORDINARY};
    g_array_append_val(facts->modules, module);
    g_array_append_val(facts->areas, area);
    return true;
}

static bool read_register(struct scan_facts *facts, struct cursor *cursor)
{
    struct scanned_register word;
    if (!cursor_read_varint(cursor, &word.tid) || !cursor_read_varint(cursor, &word.value))
        return false;
    g_array_append_val(facts->registers, word);
    return true;
}

bool scan_facts_read(struct scan_facts *facts, const GString *section, struct interned *interned)
{
    *facts = (struct scan_facts){g_array_new(false, false, sizeof(struct scanned_area)),
                                 g_array_new(false, false, sizeof(struct scanned_module)),
                                 g_array_new(false, false, sizeof(struct scanned_register))};
    struct cursor cursor = scan_cursor(section);
    for (uint64_t fact; cursor_read_varint(&cursor, &fact);) {
        bool is_read = fact == FACT_AREA     ? read_area(facts, &cursor, interned)
                       : fact == FACT_MODULE ? read_module(facts, &cursor, interned)
                                             : fact == FACT_REGISTER && read_register(facts, &cursor);
        if (!is_read)
            return false;
    }
    return cursor_left(&cursor) == 0;
}

void scan_facts_deinit(struct scan_facts *facts)
{
    g_array_unref(facts->areas);
    g_array_unref(facts->modules);
    g_array_unref(facts->registers);
}

bool scan_next_block(struct cursor *cursor, struct scanned_block *block)
{
    uint64_t step;
    if (!cursor_read_varint(cursor, &step))
        return false;
    block->address += (uint64_t)zigzag_decode(step);
    return cursor_read_varint(cursor, &block->size) && cursor_read_varint(cursor, &block->stack) &&
           cursor_read_varint(cursor, &block->resets) && cursor_read_varint(cursor, &block->flags);
}
