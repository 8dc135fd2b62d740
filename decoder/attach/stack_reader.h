/* The stacks of another process's stopped threads, by libdw. */
#ifndef DECODER_ATTACH_STACK_READER_H
#define DECODER_ATTACH_STACK_READER_H

#include "decoder/ptrace/proc_files.h"

enum { STACK_READER_MOST_FRAMES = 512 };

struct read_frame {
    uint64_t pc;
    uint64_t module;     /* where its module starts; 0 if it is in none */
    bool is_interrupted; /* the innermost, or the one below a signal's handler */
};

struct read_stack {
    struct read_frame frames[STACK_READER_MOST_FRAMES]; /* innermost first */
    unsigned count;
};

struct stack_reader *stack_reader_new(pid_t tid);
void stack_reader_free(struct stack_reader *reader);

/* Reads the process's mappings again. They last until the next call. */
const GArray *stack_reader_refresh(struct stack_reader *reader);
const GArray *stack_reader_mappings(const struct stack_reader *reader);

/* As in struct read_frame. */
uint64_t stack_reader_module_at(const struct stack_reader *reader, uint64_t address);

/* As far as the rules lead. The thread must be our tracee, and stopped. */
void stack_reader_read(struct stack_reader *reader, pid_t tid, struct read_stack *stack);

#endif
