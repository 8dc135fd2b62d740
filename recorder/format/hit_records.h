/* Which blocks ran, as told by probes that remove themselves. All records are definitions, and each can be
 * read by itself.
 *
 *   HITS_MODULE := number module-id reason section-count
 *   HITS_FUNCTIONS := number (gap size function-flags)*           ranges of the unwind table
 *   HITS_BLOCKS := number function owner first-mark block*        of a function that has been decoded
 *   HITS_REFUSED := number function reason                        a function that is not measured
 *   HITS_WITHDRAWN := number reason                               all its probes were taken out
 *
 *   block := (size << BLOCK_SIZE_SHIFT | flags) [gap] [taken]
 *
 * `function` and `owner` are ELF addresses. A record's first gap runs from address 0, or from its function's
 * start; each other from the end of the range before. A function with no blocks and no reason was never
 * entered.
 *
 * The flags are a layout's (coverage_records.h). BLOCK_ADDS_COUNTER says that the block has a probe, and the
 * other terms that it ran if one of those blocks did. A block with no term is not measured. Every block takes
 * a mark, from `first-mark` on. */
#ifndef RECORDER_FORMAT_HIT_RECORDS_H
#define RECORDER_FORMAT_HIT_RECORDS_H

#include "recorder/format/coverage_records.h"

enum hit_record { HITS_MODULE = EXTENDED_HITS, HITS_FUNCTIONS, HITS_BLOCKS, HITS_REFUSED, HITS_WITHDRAWN };

/* A region of this kind holds a struct hit_marks. Its first label is the module's number << 32 | the number
 * of its sheet. The second is the address of that struct hit_sheet in the process. */
enum { REGION_HITS = 32, HIT_SHEET_SIZE = 4000 };

enum hit_mark {
    HIT_RAN = 1 << 0,
    HIT_UNWATCHED = 1 << 1, /* its probe was missing while the image was recording */
};

struct hit_marks {
    uint64_t resets; /* of the control word. The marks are void once that has gone past this number. */
    uint8_t marks[HIT_SHEET_SIZE];
};

/* The rest is in the process's memory, where `libtrace control` reads it to put probes back. */

enum { HIT_PROBE_MAX_SIZE = 5 };

enum hit_probe_state {
    PROBE_ABSENT, /* the block has none, or none any more */
    PROBE_ARMED,
    PROBE_SPENT, /* the code is as it was; the probe may be put back */
};

struct hit_probe {
    uint32_t offset; /* from the sheet's base */
    uint32_t resume; /* where a thread that has fired it goes on */
    uint8_t state;   /* enum hit_probe_state */
    uint8_t size;    /* of the two arrays */
    uint8_t step;    /* the size of the first instruction that it covers */
    uint8_t original[HIT_PROBE_MAX_SIZE], armed[HIT_PROBE_MAX_SIZE];
};

struct hit_sheet {
    uint64_t base;  /* 0 while the module is not loaded */
    uint64_t lock;  /* the address of 32 bits that are 0 unless a thread is changing probes or marks */
    uint64_t marks; /* the address of its struct hit_marks, or 0 */
    uint64_t count;
    struct hit_probe probes[HIT_SHEET_SIZE];
};

#endif
