/* Finds the functions of one build in another, where files may have moved and signatures changed. */
#ifndef DECODER_ANALYSIS_DIFF_FUNCTION_MATCH_H
#define DECODER_ANALYSIS_DIFF_FUNCTION_MATCH_H

#include <stddef.h>
#include <stdint.h>

#define NO_MATCH UINT32_MAX

struct function_identity {
    const char *name;
    const char *file; /* its module's path where the source is unknown; may be NULL */
};

/* For each new function, the index of the old one, or NO_MATCH. Equal functions pair up in order. After that,
 * less of the path and of the name is compared, but only where it leaves no doubt. The caller frees it. */
uint32_t *functions_match(const struct function_identity *old, size_t old_count,
                          const struct function_identity *new, size_t new_count);

#endif
