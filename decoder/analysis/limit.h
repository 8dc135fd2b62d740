/* A condition of --fail-if, such as "live_bytes>1M". */
#ifndef DECODER_ANALYSIS_LIMIT_H
#define DECODER_ANALYSIS_LIMIT_H

#include "decoder/base/error.h"

struct limit {
    unsigned field; /* its position among the fields */
    bool is_below;  /* '<' */
    bool or_equal;
    bool is_percent; /* "10%": only where there is something to compare with */
    double value;
};

/* `fields` ends with NULL. The value's unit follows the field's name: a size if it holds "bytes" or "growth",
 * a duration if it ends in "_ns", else a count. */
bool limit_parse(struct limit *limit, const char *text, const char *const *fields, struct error *error);

bool limit_is_passed(const struct limit *limit, double value);

#endif
