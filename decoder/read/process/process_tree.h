/* Who started whom, how each image ended, and which children are missing. */
#ifndef DECODER_READ_PROCESS_PROCESS_TREE_H
#define DECODER_READ_PROCESS_PROCESS_TREE_H

#include "decoder/read/store/run.h"

/* Sorts the run's images, parents first, and fills in each one's `parent` and `process`. Needs their
 * definitions. An end time is the earliest that is certain; events may yet move it. */
void process_tree_build(struct run *run);

/* Adds to the problems the parent or children of this image that left no trace. */
void process_tree_check(const struct run_image *image);

/* Needs the final end times. */
void process_tree_find_daemons(struct run *run);

#endif
