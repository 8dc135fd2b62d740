/* The source files of a report: which are shown, under what name, and what is amiss with their text. */
#ifndef DECODER_ANALYSIS_COVERAGE_SOURCE_CATALOGUE_H
#define DECODER_ANALYSIS_COVERAGE_SOURCE_CATALOGUE_H

#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/analysis/coverage/source_paths.h"

/* One file, by all of its paths. Where they differ, its names do not depend on the order of meeting them. */
struct catalogued_source {
    const char *path, *full_path, *frame_path, *source; /* as in struct coverage_file */
    struct file_tally *tally;                           /* for the catalogue's user */
    bool is_excluded;                                   /* by another of its paths: it must not be shown */

    bool is_system, has_real_path;
    const char *unmatched_path; /* one that --include left out */
};

struct source_catalogue {
    const struct coverage_options *options;
    struct source_paths paths;
    struct coverage_profile *profile;
    GHashTable *by_identity;
    GHashTable *by_recorded_path; /* NULL for a path that is left out */
    GHashTable *by_frame_path;
    GHashTable *matched_globs;
    const char *absent_outsider; /* a source outside the project that is not here either */
};

void source_catalogue_init(struct source_catalogue *catalogue, const struct coverage_options *options,
                           const struct recording *recording, struct symbols *symbols,
                           struct coverage_profile *profile);

/* Leaves the profile its `other_paths`. */
void source_catalogue_deinit(struct source_catalogue *catalogue);

/* Each gives NULL for what is left out. `script_name` is NULL for native code. One thread at a time. */
struct catalogued_source *source_catalogue_add(struct source_catalogue *catalogue, const char *recorded,
                                               const char *script_name);
struct catalogued_source *source_catalogue_add_bare(struct source_catalogue *catalogue,
                                                    const char *module_path);

/* Tells of sources that are missing, have changed or differ between checkouts, and of globs that matched
 * nothing. `modules` has the const struct module * of each of the profile's files, or NULL. */
void source_catalogue_check(const struct source_catalogue *catalogue, const GPtrArray *modules,
                            struct problems *problems);

/* "FIRST `fault`. The same goes for ... `advice`"; nothing without paths. */
void sources_add_note(struct problems *problems, const GPtrArray *paths, const char *fault,
                      const char *advice);

#endif
