/* Independent jobs on all cores. */
#ifndef DECODER_SYMBOLS_PARALLEL_H
#define DECODER_SYMBOLS_PARALLEL_H

#include <stddef.h>

typedef void parallel_job(void *context, size_t index);

/* Runs the job for each index below `count`, starting them in order, and returns when all are done. */
void parallel_for(size_t count, parallel_job *job, void *context);

#endif
