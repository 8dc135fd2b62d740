/* Borrows a thread at a moment when it can call the loader. The other threads run on, or a lock that one of
 * them holds would never be released. */
#ifndef DECODER_ATTACH_VISIT_H
#define DECODER_ATTACH_VISIT_H

#include "decoder/attach/target.h"
#include "decoder/ptrace/borrowed_call.h"

enum { VISIT_PATIENCE_US = 10 * G_USEC_PER_SEC };

struct visit {
    struct target *target;
    struct tracee tracee;
    struct borrowed_thread thread;
    uint64_t stack; /* mapped for our calls, as the thread's own may be nearly full */
    int64_t began;
    bool is_choosy; /* passes over a thread that could not resume its wait without us */
};

/* Gives up after VISIT_PATIENCE_US. On failure the process is as it was, and there is nothing to end. */
bool visit_begin(struct visit *visit, struct target *target, struct error *error);

/* Ready for call_push and call_begin. It keeps errno, and then dlerror's message. */
struct borrowed_call visit_new_call(struct visit *visit);

void visit_end(struct visit *visit);

/* Stops one thread, after rest_prepare. False if it has ended, is slow to stop or is in a long write, and
 * with a message if that is not allowed. */
bool visit_stop_thread(const struct target *target, pid_t tid, struct tracee *tracee, struct error *error);

/* Where its stack pointer was a moment ago; 0 if that cannot be told. A sleeper is not stopped for this. */
uint64_t visit_stack_pointer(const struct target *target, pid_t tid);

#endif
