/* The counters on the edges of conditions and switches, as plan/counter_plan.c has chosen them. */
#ifndef PRELOAD_REWRITE_COPY_EDGES_H
#define PRELOAD_REWRITE_COPY_EDGES_H

#include "preload/rewrite/copy/writer.h"

uint32_t measure_edge(const struct block *target);

const struct block *taken_block(const struct program *program, const struct block *block);

/* A branch forward is mostly not taken, and one backward mostly is. */
bool counts_taken_apart(const struct program *program, const struct block *block);

uint32_t measure_edges(const struct program *program, const struct block *block);

void write_counted_edge(struct writer *writer, const struct block *target, uint32_t counter);

uint32_t taken_counter(const struct block *block);

void write_next_edge(struct writer *writer);

void write_counted_branches(struct writer *writer);

/* A table of whole addresses leads to the original, where a case that follows a call cannot tell the jump
 * from the call's return. So the cases that need a counter are picked out before the jump. */
void write_case_tests(struct writer *writer, unsigned target_register);

/* patches_apply has the table lead to these. */
void write_counted_cases(struct writer *writer);

#endif
