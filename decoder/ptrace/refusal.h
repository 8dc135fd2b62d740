/* Why the kernel would not let us trace a process, in one line that says what to do. */
#ifndef DECODER_PTRACE_REFUSAL_H
#define DECODER_PTRACE_REFUSAL_H

#include <sys/types.h>

#include "decoder/base/error.h"

/* What decides it. */
struct ptrace_rights {
    pid_t tracer;   /* 0: none */
    int yama_scope; /* 0 also without Yama */
    bool is_root, is_other_user, is_undumpable;
};

struct ptrace_rights ptrace_rights_over(pid_t tid);

/* `number` is the errno of PTRACE_SEIZE. Returns false. */
bool ptrace_explain_refusal(pid_t pid, int number, const struct ptrace_rights *rights, struct error *error);

#endif
