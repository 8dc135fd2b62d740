/* Which file a recorded path stands for. All spellings that links give it are one file, and so are its copies
 * in the checkouts of a project. */
#ifndef DECODER_ANALYSIS_COVERAGE_SOURCE_PATHS_H
#define DECODER_ANALYSIS_COVERAGE_SOURCE_PATHS_H

#include "decoder/read/recording.h"
#include "decoder/symbols/symbols.h"

struct source_paths {
    struct symbols *symbols;
    const char *const *source_maps;
    GPtrArray *checkouts; /* char *: the recordings' projects, after the maps and links */
    GPtrArray *spellings; /* char *: the same before links, in the same order */
};

void source_paths_init(struct source_paths *paths, const struct recording *recording, struct symbols *symbols,
                       const char *const *source_maps);
void source_paths_deinit(struct source_paths *paths);

/* The first checkout that is here, or else the first. NULL without a project. */
const char *source_paths_project(const struct source_paths *paths);

struct source_path {
    char *mapped;   /* the recorded path after the maps */
    char *real;     /* the same with no link in it, if it is here */
    char *relative; /* to its checkout; NULL if it is in none */
};

void source_path_init(struct source_path *path, const struct source_paths *paths, const char *recorded);
void source_path_deinit(struct source_path *path);

/* The same for every path of one file. */
static inline const char *source_path_identity(const struct source_path *path)
{
    return path->relative ? path->relative : path->real;
}

/* Where its text can be read. Lasts as long as the symbols. */
const char *source_path_text(const struct source_path *path, const struct source_paths *paths);

/* Whether a file of the project has different lines in two checkouts. */
bool source_paths_differ(const struct source_paths *paths, const char *relative);

#endif
