/* How much a script's frame is the user's own. A stack is charged to its innermost frame of the best rank, so
 * a program that is itself installed as a package still has its lines. */
#ifndef DECODER_ANALYSIS_HEAP_SCRIPT_RANKS_H
#define DECODER_ANALYSIS_HEAP_SCRIPT_RANKS_H

#include "decoder/read/interned.h"

enum script_rank {
    RANK_NATIVE,
    RANK_STANDARD, /* the language's own library */
    RANK_LAUNCHER, /* such as bin/gunicorn */
    RANK_PACKAGE,
    RANK_OWN
};

struct script_ranks {
    uint8_t top, best; /* of a stack's innermost frame, and of any */
    bool is_import;    /* the line that it is charged to imports a module, which Python does once */
};

/* For each stack. Free it with g_free. */
struct script_ranks *script_ranks_new(const struct interned *interned);

#endif
