/* Which source files a coverage report shows, and under which path. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_FILTER_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_FILTER_H

#include "decoder/analysis/coverage/coverage_profile.h"

enum coverage_choice { COVERAGE_SHOWN, COVERAGE_EXCLUDED, COVERAGE_NOT_INCLUDED, COVERAGE_SYSTEM_FILE };

/* Globs see all names of a file. For one in a project, the folders above the project are no parts that a glob
 * can match: a checkout in /build is not what "build" means. */
struct file_names {
    const char *paths[3]; /* the first decides what is the system's; the others may be NULL */
    const char *relative; /* to the project, or NULL */
};

enum coverage_choice coverage_choose(const struct coverage_options *options, const struct file_names *names);

/* Adds to a set the options' globs that match a file; and, after the last file, names those that are not in
 * it. */
void coverage_add_matches(const struct coverage_options *options, const struct file_names *names,
                          GHashTable *matched);
void coverage_note_unmatched(const struct coverage_options *options, GHashTable *matched,
                             struct problems *problems);

/* After the first of the "OLD=NEW" maps that fits. The caller frees it. */
char *coverage_map_path(const char *const *source_maps, const char *path);

/* Whether the path is of a compiler's or the system's library, or of a package that a build tool fetched. */
bool path_is_system_source(const char *path);
bool path_is_users_source(const char *path);

#endif
