/* The layouts that the processes of a run share, each read once. */
#ifndef DECODER_READ_COVERAGE_LAYOUT_FILES_H
#define DECODER_READ_COVERAGE_LAYOUT_FILES_H

#include "decoder/read/coverage/count_sums.h"
#include "decoder/read/store/run.h"

/* What the file says, as a `wanted` for count_sums_variant. It lasts as long as the sums. NULL if the file is
 * missing or damaged, which the recording's problems are told. */
const struct variant *layout_files_find(struct count_sums *sums, const struct run *run, uint64_t key);

#endif
