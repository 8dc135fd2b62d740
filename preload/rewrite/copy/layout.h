/* Tells the recording what became of each module (recorder/format/coverage_records.h), again in each forked
 * child. One call runs at a time, with signals blocked. */
#ifndef PRELOAD_REWRITE_COPY_LAYOUT_H
#define PRELOAD_REWRITE_COPY_LAYOUT_H

#include "preload/rewrite/analysis/program.h"

struct layout {
    struct layout *next;
    struct loaded_module *module;
    uint32_t identity; /* a checksum of the module's headers, which hold its build id */
    uint32_t number;
    uint16_t section_count; /* from its ELF header, so that a reader can tell if it was stripped since */
    enum refusal refusal;
    uint32_t counter_count;
    uint32_t counters; /* the first one's offset from gs */
    bool is_published;
    LIST(uint8_t) bytes;
};

/* Sets `bytes`, not yet compressed. */
void layout_encode(struct layout *layout, const struct program *program);

/* The program's layout, with room for its counters. A plugin that is loaded again gets the one that it had.
 * NULL if there is no memory. The program's `refusal` is set if it cannot be counted. */
struct layout *layout_prepare(struct program *program, struct loaded_module *module);

/* Writes it, once the program's `refusal` is final. */
void layout_publish(struct layout *layout, const struct program *program);

#endif
