/* Starts recording processes that are already running. Call it in a worker. */
#ifndef DECODER_ATTACH_ATTACH_H
#define DECODER_ATTACH_ATTACH_H

#include <sys/types.h>

#include "decoder/base/error.h"
#include "recorder/base/settings.h"

struct attach_order {
    pid_t pid;
    bool takes_tree;
    const char *library;      /* absolute */
    struct settings settings; /* with a directory */
};

struct attach_outcome {
    unsigned count;
    int64_t longest_pause_us;
};

/* On failure nothing is recorded. A descendant that cannot be attached to is named on stderr and left out. */
bool attach_start(const struct attach_order *order, struct attach_outcome *outcome, struct error *error);

#endif
