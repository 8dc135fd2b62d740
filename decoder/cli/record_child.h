/* Runs the recorded program as if nothing stood between it and the caller of `libtrace record`. */
#ifndef DECODER_CLI_RECORD_CHILD_H
#define DECODER_CLI_RECORD_CHILD_H

#include <stdint.h>
#include <sys/types.h>

#include "decoder/base/error.h"

struct record_child {
    const char *const *command;
    void (*prepare)(void *context); /* in the child, before the exec */
    void *context;

    pid_t pid;
    uint64_t started_ns; /* on CLOCK_MONOTONIC */
    int wait_status;
};

/* Passes signals on until the child has ended. False if it could not be started. */
bool record_child_run(struct record_child *child, struct error *error);

/* Only a parent can see a death by signal, so this writes it into the child's last image in `directory`. */
void record_child_note_signal(const struct record_child *child, const char *directory);

/* Dies of the child's signal, or returns its exit status. */
int record_child_pass_on_status(const struct record_child *child);

#endif
