/* Tells from a stopped thread's stack whether it is at rest: it holds no lock of the C library, the loader,
 * an allocator or the recorder, and is in the middle of none of their work. */
#ifndef DECODER_ATTACH_REST_H
#define DECODER_ATTACH_REST_H

#include "decoder/attach/target.h"

struct thread_rest {
    bool is_at_rest;
    bool is_waiting;       /* for something other than a lock, or for its first turn */
    bool is_in_recorder;   /* and not at rest there, as in a hook of waitpid */
    bool has_unknown_code; /* in no module, so the frames beyond it may be missing */
    bool has_own_stack;    /* with room for a signal's frame; a coroutine's may be tiny */
};

/* Before stopping threads, and again once modules may have changed. */
void rest_prepare(struct target *target);

struct thread_rest rest_of(const struct target *target, const struct tracee *tracee);

#endif
