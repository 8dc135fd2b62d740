/* One source file with all that a recording knows of its lines: runs, allocations and time. */
#ifndef DECODER_ANALYSIS_COMBINED_ANNOTATION_H
#define DECODER_ANALYSIS_COMBINED_ANNOTATION_H

#include "decoder/analysis/combined/profiles.h"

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
bool annotation_init(struct annotation *annotation, const struct profiles *profiles,
                     const char *const *source_maps, const char *wanted, struct error *error);
void annotation_deinit(struct annotation *annotation);

#endif
