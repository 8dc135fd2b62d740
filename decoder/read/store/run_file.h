/* One file of a run: its header, the images in it, and whether they are still running. */
#ifndef DECODER_READ_STORE_RUN_FILE_H
#define DECODER_READ_STORE_RUN_FILE_H

#include "decoder/read/store/run.h"

/* Adds the file to the run, with its images and their chunks. Damage goes to the problems; it fails only for
 * a newer format, or a file that belongs to someone else. */
bool run_file_open(struct run *run, const char *path, struct error *error);
void run_file_free(void *file);

/* Gives the file's images the chunks that have been written since. */
void run_file_rescan(struct run_file *file);

/* Makes the image's list of regions anew from its chunks. */
void run_file_index_regions(struct run_image *image);

/* Reads the image's status into its `state`, afresh. */
void run_file_read_state(struct run_image *image);

/* Whether the image runs at this moment; its `is_running` is as of the opening. */
bool run_file_is_running(const struct run_image *image);

#endif
