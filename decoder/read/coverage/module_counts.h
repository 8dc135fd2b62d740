/* The counts of one module's blocks and functions. Those of processes that cut it into blocks, or refused it,
 * differently can be added up. */
#ifndef DECODER_READ_COVERAGE_MODULE_COUNTS_H
#define DECODER_READ_COVERAGE_MODULE_COUNTS_H

#include <glib.h>

#include "decoder/base/location.h"
#include "decoder/read/coverage/flow_graph.h"

/* Instructions that run together. A call always ends its block. Padding is in no block. */
struct counted_block {
    uint64_t address;
    uint64_t count;
    uint64_t function; /* the entry of the function that it belongs to, also in a split cold part */
    uint32_t size;
    bool ends_in_call; /* or in a tail call; the instruction covers address + size - 1 */
};

/* One range of the unwind table: a function, or a part split from one. */
struct counted_function {
    uint64_t address;
    uint64_t entries; /* 0 for a split part */
    uint32_t size;
    bool is_split_part;
    const char *not_measured; /* the reason, or NULL; it then has no blocks */
};

struct module_counts {
    const struct module *module;
    const char *not_measured; /* the reason why all of it was left alone, or NULL */
    uint64_t section_count;   /* of its ELF file when it ran; 0 if unknown */
    GArray *blocks;           /* struct counted_block, by address, never overlapping */
    GArray *functions;        /* struct counted_function, by address */
    GPtrArray *flows;         /* struct flow_graph *: one for each way in which it was rewritten */
    bool lacks_flow;          /* some of its blocks were counted without their edges */
};

struct module_counts *module_counts_new(const struct module *module);
void module_counts_free(void *counts);

/* False if something was measured in only one of the two, so that its sum is a lower bound. */
bool module_counts_add(struct module_counts *sum, const struct module_counts *other);

/* Makes these functions not measured, and drops what was counted in them. `functions`, of struct
 * counted_function, may repeat one; it is sorted. */
void module_counts_withdraw(struct module_counts *counts, GArray *functions);

#endif
