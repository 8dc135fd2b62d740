/* What recording_collect gathers for coverage: counters as they are stored, added up over all processes. */
#ifndef DECODER_READ_COVERAGE_COUNT_SUMS_H
#define DECODER_READ_COVERAGE_COUNT_SUMS_H

#include "decoder/read/coverage/module_counts.h"

/* The counters of all threads and processes that rewrote a module in the same way. */
struct variant {
    const struct module *module;
    GBytes *stored, *layout;
    uint64_t refusal, section_count;
    size_t counter_count;
    uint64_t *counters;
    GArray *given_back; /* struct counted_function: in any of those processes */
};

struct module_glob {
    const char *text;
    bool has_matched;
};

struct count_sums {
    GPtrArray *variants;      /* struct variant * */
    GArray *globs;            /* struct module_glob, with repeats */
    GPtrArray *skipped;       /* const char *, with repeats */
    GHashTable *layout_files; /* those that have been read; may be NULL */
    bool has_shared_counters;
    uint64_t cpu_us;
};

void count_sums_init(struct count_sums *sums);
void count_sums_deinit(struct count_sums *sums);

/* Finds or adds one like `wanted`, whose `layout`, `counters` and `given_back` are not read. NULL if its
 * stored layout is damaged. */
struct variant *count_sums_variant(struct count_sums *sums, const struct variant *wanted);

#endif
