/* Memory that hangs from a kind's state in a buffer, made at its first use. */
#ifndef RECORDER_STORE_SCRATCH_H
#define RECORDER_STORE_SCRATCH_H

#include <stddef.h>

#include "recorder/base/compiler.h"

struct scratch {
    void *memory;
    size_t size;
};

void *scratch_make(struct scratch *scratch, size_t size);

/* Always ask for the same size. NULL on failure: the image has stopped. */
static inline void *scratch_get(struct scratch *scratch, size_t size)
{
    return likely(scratch->memory) ? scratch->memory : scratch_make(scratch, size);
}

/* Zeroes it. For the kind's buffer_abandoned, as the user may have been in the middle of a change. */
void scratch_clear(struct scratch *scratch);

/* For its buffer_released. */
void scratch_free(const struct scratch *scratch);

#endif
