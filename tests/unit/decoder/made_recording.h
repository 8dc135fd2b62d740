/* A recording whose events a test lists by hand, for the heap analyses. Process N has thread N, and stack N
 * (from 1) is line N of a script. */
#ifndef TESTS_UNIT_DECODER_MADE_RECORDING_H
#define TESTS_UNIT_DECODER_MADE_RECORDING_H

#include "decoder/analysis/heap/heap_rows.h"

enum { MADE_PROCESSES = 3 };

struct made_recording {
    struct recording *recording;
    struct symbols *symbols;
    GArray *events;
    uint64_t now;     /* of the next events */
    uint32_t process; /* likewise */
    struct heap_profile *profile;
};

void made_init(struct made_recording *made, uint32_t stack_count);
void made_deinit(struct made_recording *made);

struct process *made_process(const struct made_recording *made, uint32_t index);

/* The event can be changed until the next is added. */
struct event *made_add(struct made_recording *made, enum event_kind kind, uint32_t stack, uint64_t address,
                       uint64_t size);

/* Ends the recording now. `options` may be NULL. The profile lasts until the next call. */
const struct heap_profile *made_profile(struct made_recording *made, const struct heap_options *options);

/* NO_SITE, and all zero, for a stack that did not allocate. */
uint32_t made_site(const struct made_recording *made, uint32_t stack);
struct heap_cost made_cost(const struct made_recording *made, uint32_t stack);

#endif
