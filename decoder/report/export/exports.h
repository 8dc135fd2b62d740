/* Heap and calls in the formats of other tools. Each streams, has the totals of the report with the same
 * filters, and stays valid whatever bytes a name holds. A failed write shows in the stream's error flag. */
#ifndef DECODER_REPORT_EXPORT_EXPORTS_H
#define DECODER_REPORT_EXPORT_EXPORTS_H

#include <math.h>
#include <stdio.h>

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/calls/call_replay.h"
#include "decoder/analysis/heap/heap_rows.h"

/* Either profile may be NULL. That of calls has its tree. */
void export_pprof(FILE *out, const struct heap_profile *heap, const struct call_profile *calls);

void export_folded_heap(FILE *out, const struct heap_profile *heap, enum heap_sort weight);
void export_folded_calls(FILE *out, const struct call_profile *calls, enum call_order weight);

void export_massif(FILE *out, const struct heap_profile *heap);

/* `heap` gives the counters, and may be NULL. */
void export_perfetto(FILE *out, struct recording *recording, struct symbols *symbols,
                     const struct replay_options *options, const struct heap_profile *heap);

/* `names`, unless NULL, gets a line for each function: its id in the log, a tab, and its name. */
void export_xray(FILE *out, FILE *names, struct recording *recording, struct symbols *symbols,
                 const struct call_window *window);

/* For formats that spell out each stack. They stay whole unless that would take very many frames. */
void export_stack_ends_init(struct stack_ends *ends, const struct heap_profile *heap);

/* Estimates are fractions. Carrying each remainder on to the next keeps their sum. */
static inline int64_t export_round(double value, double *remainder)
{
    double rounded = value > 0 ? fmax(round(fmin(value + *remainder, 0x1p62)), 0) : 0;
    *remainder += value > 0 ? value - rounded : 0;
    return (int64_t)rounded;
}

/* Looks up every frame of every stack at once. */
static inline void export_prepare_frames(const struct heap_profile *heap)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, heap->sites->len);
    for (uint32_t site = 0; site < heap->sites->len; site++)
        stacks[site] = heap_profile_site(heap, site)->stack;
    heap_frames_prepare(heap, stacks, heap->sites->len, true);
}

#endif
