/* The report of Tarantool's memprof, for any recording of a heap. */
#ifndef DECODER_REPORT_HEAP_HEAP_MEMPROF_H
#define DECODER_REPORT_HEAP_HEAP_MEMPROF_H

#include "decoder/analysis/heap/heap_profile.h"

/* The profile must have tracked releases. `limit` is for each section. */
void heap_print_memprof(const struct heap_profile *profile, size_t limit);

#endif
