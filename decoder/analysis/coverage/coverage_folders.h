/* A profile's totals for each folder, with all that lies below it. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_FOLDERS_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_FOLDERS_H

#include "decoder/analysis/coverage/branch_totals.h"

struct coverage_folder {
    char *path; /* "." for a project's own */
    size_t files, lines, lines_run, functions, functions_run;
    struct branch_total branches;
};

/* struct coverage_folder, each before those within it: from the project's folder down, or else from the
 * deepest that holds every source. The caller unrefs the array. */
GArray *coverage_folders(const struct coverage_profile *profile);

#endif
