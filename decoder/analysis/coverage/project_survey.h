/* What a project's builds made, apart from the modules that were measured. It is read from the tree, or from
 * the copy that `pack` keeps for when the tree is gone. */
#ifndef DECODER_ANALYSIS_COVERAGE_PROJECT_SURVEY_H
#define DECODER_ANALYSIS_COVERAGE_PROJECT_SURVEY_H

#include "decoder/read/coverage/counts.h"
#include "decoder/symbols/built_code.h"

/* The numbers are stored in packs. */
enum product_flag {
    PRODUCT_IS_STALE = 1 << 0,        /* the function's source is newer, or is gone */
    PRODUCT_IS_UNRECORDABLE = 1 << 1, /* a program that cannot be preloaded into */
};

struct surveyed_function {
    struct built_function built;
    const char *product; /* the file that holds it */
    uint32_t flags;      /* enum product_flag */
};

struct undescribed_product {
    const char *path;
    uint64_t code_bytes; /* that no line table describes */
};

/* Strings last as long as the names. */
struct project_survey {
    GArray *functions;   /* struct surveyed_function: of all the copies of each, the one that tells most */
    GArray *undescribed; /* struct undescribed_product */
    struct names *names;
    GHashTable *numbers; /* an index into `functions` plus 1, by position and name */
};

void project_survey_init(struct project_survey *survey, struct names *names);
void project_survey_deinit(struct project_survey *survey);

void project_survey_add_tree(struct project_survey *survey, const char *checkout,
                             const struct counts *counts);

/* `project` is the folder as it was recorded. False if the run has no such copy, or a damaged one. */
bool project_survey_add_packed(struct project_survey *survey, const char *run_directory, const char *project);
bool project_survey_pack(const struct project_survey *survey, const char *run_directory, const char *project,
                         struct error *error);

#endif
