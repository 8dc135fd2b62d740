/* What the command knows of a process that it attaches to or detaches from. Learning it changes nothing. */
#ifndef DECODER_ATTACH_TARGET_H
#define DECODER_ATTACH_TARGET_H

#include "decoder/attach/remote_modules.h"
#include "decoder/ptrace/borrowed_thread.h"
#include "recorder/format/attach_protocol.h"

/* Functions of the C library in which signals commonly arrive, and that hold no lock. */
#define PLAIN_CALLS                                                                                      \
    "select", "pselect", "poll", "ppoll", "epoll_wait", "epoll_pwait", "sigprocmask", "pthread_sigmask", \
        "sigsuspend", "pause", "kill", "raise", "read", "accept", "accept4", "wait4", "nanosleep",       \
        "clock_nanosleep", "sleep", "usleep"

enum { PLAIN_CALL_COUNT = G_N_ELEMENTS(((const char *[]){PLAIN_CALLS})) };

struct code_span {
    uint64_t start, size;
};

static inline bool code_span_holds(struct code_span span, uint64_t address)
{
    return address - span.start < span.size;
}

/* Addresses in the process, and offsets from a thread's pointer. */
struct c_library {
    uint64_t dlopen, dlsym, dladdr, bcopy;
    struct code_span syscall;
    struct code_span plain_calls[PLAIN_CALL_COUNT];
    int64_t errno_offset, dlerror_offset;
    struct borrowed_code code;
};

struct target {
    pid_t pid, tid; /* `tid` is of a thread that lives: the main one, unless that has ended */
    struct c_library libc;
    /* An address within each of these modules. */
    uint64_t in_c_library, in_loader, in_recorder;
    GArray *in_allocators; /* uint64_t: the libraries that define malloc */
    bool executable_has_allocator;
    uint64_t mailbox;         /* 0 until the library is loaded */
    struct code_span passing; /* as the mailbox has it */

    bool has_moved_functions; /* threads were moved into copies of them, or out again */
    bool has_coroutines;      /* that signals interrupt; known once it has */
    int64_t longest_pause_us;
    struct stack_reader *stacks; /* rest.h makes it at its first use */
};

/* Fails with the cause and the cure if this cannot work. Close it in either case. */
bool target_open(struct target *target, pid_t pid, struct error *error);
void target_close(struct target *target);

/* Looks again for the library. */
void target_find_library(struct target *target);

/* False if there is no library, or the process has ended. */
bool target_read_mailbox(const struct target *target, struct attach_mailbox *mailbox);

/* The id of the image that it has or had last; 0 if none. */
uint64_t target_image_id(const struct target *target);
bool target_is_recorded(const struct target *target);

/* Whether this path leads the process to the same file as it does us. */
bool target_sees(const struct target *target, const char *path);

/* For a pause that began at `start`, by g_get_monotonic_time, and ends now. */
void target_note_pause(struct target *target, int64_t start);

#endif
