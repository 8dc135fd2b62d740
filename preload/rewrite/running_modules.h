/* For `libtrace attach`: has the selected modules measured, though threads may be running them. Call these
 * with the loader's lock held.
 *
 * A copy is never freed, as a thread may be in it. A later attach with the same settings uses it again. */
#ifndef PRELOAD_REWRITE_RUNNING_MODULES_H
#define PRELOAD_REWRITE_RUNNING_MODULES_H

#include <stdbool.h>
#include <stdint.h>

/* Before the image starts, with its settings in place. Analyses until about `deadline`, on the monotonic
 * clock, and returns whether all is done. The program runs as before. */
bool running_modules_prepare(uint64_t image_id, uint64_t deadline);

/* Once the image has started, and before any entry_patch. */
void running_modules_begin(void);

/* Gives late_changes.h the patches that lead to copies, to write or to take out. False if there are none. */
bool running_modules_list_changes(bool are_wanted);

/* They are out. */
void running_modules_retire(void);

#endif
