/* Parses /proc/PID/smaps line by line, and tells what each area is for. The library reads its own process
 * with it, and the command a running one. */
#ifndef RECORDER_BASE_SMAPS_H
#define RECORDER_BASE_SMAPS_H

#include <stdbool.h>
#include <stdint.h>

#include "recorder/format/memory_map_records.h"

struct smaps_area {
    uint64_t start, end, inode;
    const char *name; /* points into the area's first line */
    enum area_kind kind;
    bool is_private_data; /* a private, writable mapping of a file: a module's data, if the file is one */
    uint64_t resident, proportional, swapped; /* bytes */
};

/* All zero at the start. */
struct smaps_parser {
    struct smaps_area area;
    uint64_t guard_end; /* of the latest small area that cannot be touched */
    unsigned map_flags;
};

/* True if the line completes parser->area. */
bool smaps_take_line(struct smaps_parser *parser, const char *line);

/* Whether its pages are worth looking at one by one. That costs time for each address, resident or not, and
 * sanitizers reserve terabytes. */
bool smaps_area_has_pages(const struct smaps_area *area);

#endif
