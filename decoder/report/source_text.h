/* Source files as the text reports show them. */
#ifndef DECODER_REPORT_SOURCE_TEXT_H
#define DECODER_REPORT_SOURCE_TEXT_H

#include "decoder/base/problems.h"
#include "decoder/base/table.h"

/* The part of a path below the current directory, or all of it. */
const char *source_short_path(const char *path);

/* A cell with "file:line", or as much of a position as is known. */
void source_add_position(struct table *table, const char *file, uint32_t line, const char *module);

/* The file's lines with tabs expanded, for the caller to unref. There are none if it cannot be read.
 * The problems hear of that, unless it is missing, and of a file that ends before `last_line`. */
GPtrArray *source_text_read(const char *path, size_t last_line, struct problems *problems);

#endif
