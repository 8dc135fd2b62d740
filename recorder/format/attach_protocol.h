/* What `libtrace attach` and the library in the target say to each other. None of it is stored. Any change
 * takes a new ATTACH_VERSION, as a process keeps the library that it was first given.
 *
 * A borrowed thread looks up ATTACH_STEP_SYMBOL, whose resolver takes one step:
 *
 *   library: makes a socket pair, puts the number of one end in `peer`, and closes that end
 *   command: takes the end just before; sends a request
 *   library: REPLY_SWITCH (not for STEP_RELEASE)
 *   command: stops the other threads and switches the patches; sends one byte
 *   library: REPLY_DONE or REPLY_FAILED, at any point; returns when the socket closes
 *
 * So a library whose command has been killed reads the end of the socket, and goes back at once. */
#ifndef RECORDER_FORMAT_ATTACH_PROTOCOL_H
#define RECORDER_FORMAT_ATTACH_PROTOCOL_H

#include <linux/filter.h>
#include <linux/limits.h>

#include "recorder/format/file.h"

#define ATTACH_MAILBOX_SYMBOL "libtrace_attach_mailbox"
#define ATTACH_STEP_SYMBOL "libtrace_attach_step"

/* A library whose path starts so waits for the command, and does not record by itself. */
#define ATTACH_PATH_START "///"

/* An executable with none of these within its symbols' names holds no allocator but by exporting malloc. */
#define ATTACH_ALLOCATOR_SIGNS                                                            \
    "mallocx", "je_malloc", "_rjem_malloc", "_mi_malloc_generic", "mi_heap_malloc_small", \
        "tc_malloc_skip_new_handler"

enum {
    ATTACH_VERSION = 2,
    ATTACH_SETTINGS_SIZE = 4 * PATH_MAX,
    ATTACH_FILTER_WORDS = 2 * BPF_MAXINSNS,
    ATTACH_THREAD_WORDS = 3,
    PATCH_SIZE = 5
};

enum attach_phase {
    PHASE_LOADING,
    PHASE_IDLE,      /* no image, no diversion, no descriptor */
    PHASE_DIVERTED,  /* it may have all three, whether or not it still records */
    PHASE_WITHDRAWN, /* nothing leads into the library, but threads may still be inside */
};

enum attach_step {
    STEP_ATTACH,   /* from PHASE_IDLE to PHASE_DIVERTED */
    STEP_WITHDRAW, /* on to PHASE_WITHDRAWN */
    STEP_RELEASE,  /* back to PHASE_IDLE, once each thread has been seen outside and had its words reset */
};

/* A thread-local variable, and the value that it has in a new thread. */
struct thread_word {
    int64_t offset; /* from the thread pointer */
    uint64_t value;
};

struct attach_mailbox {
    uint32_t version;
    _Atomic uint32_t phase;
    int32_t peer;
    const _Atomic uint32_t *kinds;      /* 0 if nothing is recorded */
    const guarded_word *const *control; /* valid while there are kinds */
    const uint64_t *image_id;
    struct thread_word thread_words[ATTACH_THREAD_WORDS];
};

/* STEP_ATTACH comes with two descriptors of the image's new file. The first holds its flock. */
struct attach_request {
    uint32_t step;
    uint32_t run_number;
    uint64_t run_id, image_id;
    uint64_t parent_image_id;     /* for a child that --tree has found; else 0 */
    uint64_t main_thread_pointer; /* 0 if that thread has ended */
    uint64_t age_ns, resident_bytes;
    uint64_t lacks_allocator_signs;
    char path[PATH_MAX];                 /* of the file; empty if the target cannot see it */
    char settings[ATTACH_SETTINGS_SIZE]; /* "LIBTRACE_NAME=value", each ended by a 0 */
    /* Its seccomp filters. Each follows a word whose `k` is its length, and a length of 0 ends them. */
    struct sock_filter filters[ATTACH_FILTER_WORDS];
};

/* The start of a function, and the jump that replaces it. */
struct patch_site {
    uint64_t entry;
    uint64_t
        moved_to[PATCH_SIZE]; /* where the instruction at entry + i has its copy; 0 if none starts there */
    uint8_t original[PATCH_SIZE], jump[PATCH_SIZE];
};

enum attach_answer { REPLY_SWITCH, REPLY_DONE, REPLY_FAILED };

struct attach_reply {
    uint32_t answer;
    uint32_t site_count;
    uint64_t sites;
    char complaint[400];
};

#endif
