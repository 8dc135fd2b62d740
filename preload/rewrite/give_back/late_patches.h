/* The patches that lead to a copy, for a module that threads are running. The command writes them while it
 * holds the threads, and moves those that stand in a patched function to the same place in the copy. A detach
 * does the reverse. */
#ifndef PRELOAD_REWRITE_GIVE_BACK_LATE_PATCHES_H
#define PRELOAD_REWRITE_GIVE_BACK_LATE_PATCHES_H

#include "preload/rewrite/installed/copies.h"

/* Between the analysis and the plan. */
void late_patches_adapt(struct program *program);

/* In place of patches_apply, once the copy is adopted. False if there is no memory. */
bool late_patches_keep(struct module_copy *copy, struct program *program);

/* Whether the module's code is still what the copy was made from. The program, a tracer or the islands of
 * hits may have changed it since. */
bool late_patches_fit(const struct module_copy *copy);

/* These give late_changes.h a copy's patches and moves. The second is also for one that patches_apply made.
 */
void late_patches_list_writing(const struct module_copy *copy);
void late_patches_list_removal(const struct module_copy *copy);

#endif
