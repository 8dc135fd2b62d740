/* Which source files a coverage report shows, and under which path. */
#ifndef DECODER_ANALYSIS_COVERAGE_COVERAGE_FILTER_H
#define DECODER_ANALYSIS_COVERAGE_COVERAGE_FILTER_H

#include "decoder/analysis/coverage/coverage_profile.h"

enum coverage_choice { COVERAGE_SHOWN, COVERAGE_FILTERED, COVERAGE_SYSTEM_FILE };

/* Globs see both names of the file. */
enum coverage_choice coverage_choose(const struct coverage_options *options, const char *path,
                                     const char *other_path);

/* Adds to a set the options' globs that match a file; and, after the last file, names those that are not in
 * it. */
void coverage_add_matches(const struct coverage_options *options, const char *path, const char *other_path,
                          GHashTable *matched);
void coverage_note_unmatched(const struct coverage_options *options, GHashTable *matched,
                             struct problems *problems);

/* After the first of the "OLD=NEW" maps that fits. The caller frees it. */
char *coverage_map_path(const char *const *source_maps, const char *path);

/* Whether the path is of a compiler's or the system's library, or of a package that a build tool fetched. */
bool path_is_system_source(const char *path);

#endif
