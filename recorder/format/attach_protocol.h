/* What `libtrace attach` and the library in the target say to each other. None of it is stored. Any change
 * takes a new ATTACH_VERSION, as a process keeps the library that it was first given.
 *
 * A borrowed thread looks up ATTACH_STEP_SYMBOL, whose resolver takes one step:
 *
 *   library: makes a socket pair, puts the number of one end in `peer`, and closes that end
 *   command: takes the end just before; sends a request
 *   library: takes the step, and replies
 *   command: sends one byte if it accepts the outcome
 *
 * So a library whose command has been killed reads the end of the socket, and goes back at once. It changes
 * no code that threads may be running: it lists the changes, and the command makes them. */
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
    ATTACH_VERSION = 5,
    ATTACH_SETTINGS_SIZE = 4 * PATH_MAX,
    ATTACH_FILTER_WORDS = 2 * BPF_MAXINSNS,
    ATTACH_THREAD_WORDS = 3,
    ATTACH_MOST_STACKS = 4096,
    ATTACH_CHANGE_SIZE = 8
};

enum attach_phase {
    PHASE_LOADING,
    PHASE_IDLE,      /* no image, no diversion, no descriptor */
    PHASE_DIVERTED,  /* it may have all three, whether or not it still records */
    PHASE_WITHDRAWN, /* only those changes lead into the library; threads may still be inside */
};

enum attach_step {
    STEP_PREPARE,  /* in PHASE_IDLE: analyses code, a slice at a time */
    STEP_ATTACH,   /* on to PHASE_DIVERTED: starts the image */
    STEP_JOIN,     /* takes up script runtimes, a slice at a time; lists the changes to make */
    STEP_WITHDRAW, /* on to PHASE_WITHDRAWN, a slice at a time; lists the changes to take back */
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
    struct thread_word thread_words[ATTACH_THREAD_WORDS]; /* the first points to the thread's buffer */
    uint64_t buffer_user_offset;             /* of the word in that which is not 0 during an event */
    const char *passing_start, *passing_end; /* code that calls the program, and holds nothing meanwhile */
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
    uint64_t
        thread_count; /* if scripts are recorded; the first so many stack pointers are from a moment ago */
    uint64_t stack_pointers[ATTACH_MOST_STACKS];
    char path[PATH_MAX];                 /* of the file; empty if the target cannot see it */
    char settings[ATTACH_SETTINGS_SIZE]; /* "LIBTRACE_NAME=value", each ended by a 0 */
    /* Its seccomp filters. Each follows a word whose `k` is its length, and a length of 0 ends them. */
    struct sock_filter filters[ATTACH_FILTER_WORDS];
};

/* Of code, unless it is a word: that is left alone if it has another value by now. */
struct memory_change {
    uint64_t address;
    uint8_t size;
    bool is_word;
    uint8_t original[ATTACH_CHANGE_SIZE], changed[ATTACH_CHANGE_SIZE];
};

/* A thread that would go on at one address goes on at the other, where the code does the same. */
struct thread_move {
    uint64_t from, to;
};

enum attach_answer {
    REPLY_DONE,
    REPLY_UNFINISHED, /* the step is to be taken again, once the thread has had time for its own work */
    REPLY_FAILED
};

struct attach_reply {
    uint32_t answer;
    uint32_t moves_functions; /* not only their first bytes, so any suspended thread may have to move */
    uint32_t change_count, move_count;
    uint64_t changes, moves; /* addresses; the lists last until the command has answered */
    char complaint[400];     /* with REPLY_DONE: what is not recorded, if anything */
};

#endif
