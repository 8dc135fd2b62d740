/* Which files make up a run, and whether they belong together. */
#ifndef DECODER_READ_STORE_RUN_OPEN_H
#define DECODER_READ_STORE_RUN_OPEN_H

#include "decoder/read/store/run.h"

/* Finds the files of the newest run in a directory, or takes one file, and the images in them. Needs the
 * source's `recording` and `path`. Fails if there are none, or they are of a newer format. */
bool run_find_images(struct run *run, struct error *error);

/* The same, and then indexes each image's blocks. */
bool run_index(struct run *run, struct error *error);
void run_deinit(struct run *run);

/* Adds the directory of each run in `top`, oldest first. The array owns the strings. */
bool run_list_all(const char *top, GPtrArray *directories, struct error *error);

/* The number of a run that begins there now; 0 if it is the first, which takes the directory itself. */
uint32_t run_next_number(const char *top);

#endif
