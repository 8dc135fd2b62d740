/* The one descriptor that the recorder keeps. It lies where the target is least likely to meet it, moves when
 * the target wants its number, and is checked before each use, as the target may have closed it unseen. */
#ifndef RECORDER_STORE_FILE_DESCRIPTOR_H
#define RECORDER_STORE_FILE_DESCRIPTOR_H

#include <stdatomic.h>

#include "recorder/os/os.h"

extern INTERNAL _Atomic int descriptor_kept; /* -1 if there is none */

/* Keeps a copy of `descriptor` in place of the present one, and closes it. `path` must last; it is for
 * opening the file again, and may be NULL. Returns 0 or minus an errno. */
int descriptor_keep(int descriptor, const char *path);

void descriptor_close(void);

/* Holds a POSIX write lock on this byte for as long as the process has the file. */
void descriptor_lock_byte(uint64_t offset);

/* The descriptor, which stays put until descriptor_release, or minus an errno: ENOENT if the file has been
 * deleted and EBADF if it cannot be reached. Block signals first. */
int descriptor_acquire(void);
void descriptor_release(int descriptor);

/* Whether this number is the kept descriptor and still leads to the recording. */
bool descriptor_is_ours(int descriptor);

/* Frees the number for the target. */
void descriptor_move_away(void);

/* A copy of any descriptor at a number that costs the target nothing, or minus an errno. */
int descriptor_copy_out_of_the_way(int descriptor);

/* A copy of any descriptor past a new soft limit, or as near as it gets. Minus an errno if that is no higher.
 */
int descriptor_copy_above(int descriptor, uint64_t new_limit);

/* Moves the kept one likewise. Block signals first, here and for the next two. */
void descriptor_make_way(uint64_t limit);

/* A descriptor of the file that survives exec, or minus an errno. */
int descriptor_lend(void);
void descriptor_take_back(int lent);

/* False in an image that was lent its file. */
bool descriptor_has_path(void);

/* Whether the target could no longer be given the kept number, but could be given any new one. */
bool descriptor_is_beyond_reach(void);

/* In a forked child. */
void descriptor_forget_users(void);

#endif
