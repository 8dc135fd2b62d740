/* LeakSanitizer's suppression files. A line `leak:PATTERN` hides the leaks of any stack in which a function,
 * source file or module holds the pattern: `*` is any text, `^` the start and `$` the end. */
#ifndef DECODER_ANALYSIS_HEAP_SUPPRESSIONS_H
#define DECODER_ANALYSIS_HEAP_SUPPRESSIONS_H

#include <glib.h>

#include "decoder/base/error.h"

struct suppressions {
    GPtrArray *patterns; /* char * */
};

void suppressions_init(struct suppressions *suppressions);
void suppressions_deinit(struct suppressions *suppressions);

/* Each adds to the patterns. Blank lines and comments are skipped; any other line is an error. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);
bool suppressions_parse(struct suppressions *suppressions, const GPtrArray *lines, struct error *error);

/* `name` may be NULL. */
bool suppressions_match(const struct suppressions *suppressions, const char *name);

#endif
