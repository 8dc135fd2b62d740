/* One source file with all that a recording knows of its lines: runs, allocations and time. */
#ifndef DECODER_ANALYSIS_ANNOTATION_H
#define DECODER_ANALYSIS_ANNOTATION_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/heap/heap_fold.h"

/* A profile is NULL where its kind was not recorded. */
struct annotation_input {
    struct recording *recording;
    struct symbols *symbols;
    const struct coverage_profile *coverage;
    const struct heap_profile *heap;
    const struct heap_folding *folding;
    const struct call_profile *calls;
    const char *const *source_maps;
};

struct annotated_line {
    uint32_t line;
    bool has_count;
    uint64_t count;
    /* Each allocation counts once: on the line of this file that is nearest to it, wrappers aside. */
    struct heap_cost cost;
    struct call_figures calls; /* of the functions that are defined here */
};

struct annotation {
    char *path;   /* as the reports name it */
    char *source; /* where its text is */
    bool has_heap, is_sampled;
    GArray *lines;        /* struct annotated_line, in order; only those with something to say */
    GPtrArray *functions; /* const struct call_function *, in order of line */
};

/* `wanted` is a path, or the end of one. Fails if no file of the recording fits it, or several do. */
bool annotation_init(struct annotation *annotation, const struct annotation_input *input, const char *wanted,
                     struct error *error);
void annotation_deinit(struct annotation *annotation);

#endif
