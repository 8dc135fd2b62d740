/* The set of all profiles of one recording, for the views that show several kinds together. */
#ifndef DECODER_ANALYSIS_COMBINED_PROFILES_H
#define DECODER_ANALYSIS_COMBINED_PROFILES_H

#include "decoder/analysis/calls/call_outlier.h"
#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/heap/heap_findings.h"
#include "decoder/analysis/scripts/jit_profile.h"

/* A heap profile and what views derive from it. The last two are NULL until a view needs them. */
struct heap_results {
    struct heap_profile *profile;
    struct heap_folding *folding;
    struct heap_rows *rows;
    GArray *findings; /* struct finding */
};

/* X(name, its struct, the content that it is made from), in the order in which they are shown. The heap is
 * apart: it has more than one result, and leads each view. The name is also the command and the JSON field.
 * A row needs STRUCT_free here, NAME_print_summary, NAME_json_summary and NAME_next_step in report/, and
 * build_NAME in cli/profiles_input.c. */
#define PROFILES(X)                                 \
    X(calls, call_profile, CONTENT_CALLS)           \
    X(coverage, coverage_profile, CONTENT_COVERAGE) \
    X(jit, jit_profile, CONTENT_SCRIPTS)

/* It owns the profiles. Each is NULL unless its kind was wanted and recorded. */
struct profiles {
    struct recording *recording;
    struct symbols *symbols;
    struct heap_results heap, mappings;
    struct running_processes *running; /* only where there is no heap, which has its own */
    struct call_outlier outlier;       /* only for `report` */
#define FIELD(name, type, content) struct type *name;
    PROFILES(FIELD)
#undef FIELD
};

/* Makes `rows`, if there is a profile. */
void heap_results_group(struct heap_results *heap, enum heap_grouping grouping);

/* NULL if no process runs. */
const struct running_processes *profiles_running(const struct profiles *profiles);

void profiles_deinit(struct profiles *profiles);

#endif
