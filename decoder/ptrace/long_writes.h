/* A write to a full pipe or socket that has sent part of its bytes cannot be started again. A stop makes it
 * return a short count, which many programs do not expect. So a thread that is asleep in one is left alone,
 * and one that we stop in it all the same is made to write the rest. */
#ifndef DECODER_PTRACE_LONG_WRITES_H
#define DECODER_PTRACE_LONG_WRITES_H

#include "decoder/ptrace/tracee.h"

/* Whether the thread may be asleep in one. It is not stopped for this. */
bool long_write_holds(pid_t tid);

/* Waits for up to `patience_us` until each thread has been seen awake or elsewhere, so that none is stalled
 * in one. */
bool long_writes_await_none(pid_t pid, long patience_us, struct error *error);

/* Whether the stop has cut one short. */
bool long_write_was_cut(const struct tracee *tracee);

/* For such a tracee, which it lets go. The reader may be any other thread, so none should be held meanwhile.
 */
void long_write_finish(struct tracee *tracee);

#endif
