/* How every report says whether it is complete. Call these after the analysis, and after every name that
 * the report shows has been looked up: both may find problems. */
#ifndef DECODER_REPORT_CAVEATS_H
#define DECODER_REPORT_CAVEATS_H

#include "decoder/base/json.h"
#include "decoder/base/problems.h"

/* The fields `complete` and `problems`, inside an open object. */
void caveats_json(struct json *json, const struct problems *problems);

/* The last lines of a text report; nothing when there is nothing to say. */
void caveats_print(const struct problems *problems);

/* On stderr, for output that is in another tool's format. */
void caveats_complain(const struct problems *problems);

/* Under a table that shows at most `limit` of `count` rows. `command` names where --top belongs, or is "". */
void caveats_print_left_out(size_t count, size_t limit, const char *noun, const char *command);

#endif
