/* What may still be defined under LIBTRACE_MAX_SIZE. Definitions and the totals by stack are never dropped,
 * so they have to be refused. Whole stacks go first; a reserve is kept for the innermost frames of later ones
 * and for functions, so that a leak that begins late is still named. What is refused once stays refused, so
 * no stack is counted in two places. With the ring off, nothing is refused. */
#ifndef RECORDER_STORE_QUOTA_H
#define RECORDER_STORE_QUOTA_H

#include <stdbool.h>
#include <stddef.h>

enum { QUOTA_SHORT_STACK_MAX = 8 };

void quota_start(void);

/* For names of threads, children and marks, which must not crowd out the stacks. */
bool quota_allows_names(void);

bool quota_allows_stacks(void);

/* These count what they allow against the reserve, once the rest of the quota is used. */
bool quota_take_frame(void);
bool quota_take_function(void);
bool quota_take_short_stack(size_t depth);

/* The depth to try after this one; 0 after 1. */
size_t quota_next_depth(size_t depth);

/* Has reports say that a stack was cut short, or that not even its innermost frame was kept. */
void quota_note_short_stack(void);
void quota_note_unknown_stack(void);

/* Whether anything can ever be refused. */
bool quota_is_limited(void);

#endif
