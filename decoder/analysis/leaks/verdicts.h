/* What became of each block of a graph. */
#ifndef DECODER_ANALYSIS_LEAKS_VERDICTS_H
#define DECODER_ANALYSIS_LEAKS_VERDICTS_H

#include <stdint.h>

enum block_verdict {
    BLOCK_UNREACHED, /* not judged yet, or not the process's own */
    BLOCK_HELD,
    BLOCK_LOST,
    BLOCK_LOST_IN_CYCLE,
    BLOCK_INDIRECT
};

struct verdicts {
    uint8_t *kinds;    /* enum block_verdict */
    uint32_t *details; /* of a held block, its path; of an indirect one, a lost block that leads to it */
};

#endif
