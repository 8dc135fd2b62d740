/* What may still be defined under LIBTRACE_MAX_SIZE. Definitions and the totals by stack are never dropped,
 * so they have to be refused. Whole stacks go first; a reserve is kept for the innermost frames of later ones
 * and for functions, so that a leak that begins late is still named. What is refused once stays refused, so
 * no stack is counted in two places. With the ring off, there is always room. */
#ifndef RECORDER_RING_ROOM_H
#define RECORDER_RING_ROOM_H

#include <stdbool.h>
#include <stddef.h>

enum { ROOM_SHORT_STACK_MAX = 8 };

void room_start(void);

/* For names of threads, children and marks, which must not crowd out the stacks. */
bool room_for_names(void);

bool room_for_stacks(void);

/* Only while the ring is on. */
bool room_in_file(void);

/* These count what they allow against the reserve, once there is no other room. */
bool room_take_frame(void);
bool room_take_function(void);
bool room_take_short_stack(size_t depth);

/* The depth to try after this one; 0 after 1. */
size_t room_next_depth(size_t depth);

/* Has reports say that a stack was cut short, or that not even its innermost frame was kept. */
void room_note_short_stack(void);
void room_note_unknown_stack(void);

#endif
