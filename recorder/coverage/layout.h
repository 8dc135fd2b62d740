/* What the recording is told of one module that the rewriter has looked at. */
#ifndef RECORDER_COVERAGE_LAYOUT_H
#define RECORDER_COVERAGE_LAYOUT_H

#include "recorder/elf/module.h"
#include "recorder/format/coverage_records.h"
#include "recorder/os/list.h"

struct layout {
    struct layout *next;
    struct loaded_module *module;
    uint32_t identity; /* a checksum of the module's headers, which hold its build id */
    uint32_t number;
    uint16_t section_count; /* from its ELF header, so that a reader can tell if it was stripped since */
    enum refusal refusal;
    uint32_t counter_count;
    uint32_t counters;  /* the first one's offset from gs */
    uint64_t key;       /* the same in every process that rewrites this build in this way */
    bool counts_at_end; /* of each area */
    bool is_compressed;
    bool is_published;
    bool is_in_file; /* of the run's directory; else each image stores it in pieces */
    LIST(uint8_t) bytes;
};

#endif
