/* The text of a source that is not here, put together from a compiled file that holds it under #line
 * directives, as an amalgamation or a generated parser does. */
#ifndef DECODER_ANALYSIS_COVERAGE_COMPILED_TEXT_H
#define DECODER_ANALYSIS_COVERAGE_COMPILED_TEXT_H

#include "decoder/analysis/coverage/source_paths.h"

struct compiled_texts {
    const struct source_paths *paths;
    GHashTable *modules; /* those whose compiled files have been read */
    GHashTable *by_path;
};

void compiled_texts_init(struct compiled_texts *texts, const struct source_paths *paths);
void compiled_texts_deinit(struct compiled_texts *texts);

/* `path` is after the source maps. Returns its lines, which the caller unrefs, with empty ones where the
 * compiled file has none, and that file's path. NULL if no file of the module holds any. */
GPtrArray *compiled_texts_find(struct compiled_texts *texts, const struct module *module, const char *path,
                               const char **compiled);

#endif
