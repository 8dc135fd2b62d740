/* Parses the sections of a scan. */
#ifndef DECODER_READ_LEAKS_SCAN_SECTIONS_H
#define DECODER_READ_LEAKS_SCAN_SECTIONS_H

#include "decoder/base/cursor.h"
#include "decoder/read/interned.h"
#include "recorder/base/varint.h"
#include "recorder/format/leak_records.h"

struct scanned_area {
    uint64_t start, end, label;
    enum scan_area kind;
    const char *name;
};

struct scanned_module {
    const struct module *module;
    uint64_t bias;
    enum module_role role;
};

struct scanned_register {
    uint64_t tid, value;
};

/* Each module is also an area. An area's label is a valid module where its kind says so. */
struct scan_facts {
    GArray *areas, *modules, *registers;
};

/* Needs scan_facts_deinit also after false, which means that the bytes are damaged. */
bool scan_facts_read(struct scan_facts *facts, const GString *section, struct interned *interned);
void scan_facts_deinit(struct scan_facts *facts);

static inline struct cursor scan_cursor(const GString *section)
{
    return cursor_over(section->str, section->len, NULL);
}

struct scanned_pointer {
    uint64_t address, value;
};

/* These two go on from the previous one, which starts as all zero. False at the end. */
static inline bool scan_next_pointer(struct cursor *cursor, struct scanned_pointer *pointer)
{
    uint64_t step, distance;
    if (!cursor_read_varint(cursor, &step) || !cursor_read_varint(cursor, &distance))
        return false;
    pointer->address += (uint64_t)zigzag_decode(step) * sizeof(uint64_t);
    pointer->value = pointer->address + (uint64_t)zigzag_decode(distance);
    return true;
}

struct scanned_block {
    uint64_t address, size, stack, resets, flags; /* the stack's id is the image's */
};

bool scan_next_block(struct cursor *cursor, struct scanned_block *block);

#endif
