/* Keeps in the recording what JIT compilers say about their code. Perf maps and jitdump files that the target
 * wrote are copied when it ends; they are its own, and are left where they are. */
#ifndef RECORDER_SCRIPTS_JIT_FILES_H
#define RECORDER_SCRIPTS_JIT_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "recorder/format/file.h"
#include "recorder/format/jitdump.h"
#include "recorder/format/script_records.h"

enum { JIT_PIECE_SIZE = 4000 };

/* One file on its way into the recording. */
struct jit_copy {
    enum piece_kind kind;
    uint32_t number;
    uint64_t written;

    /* A jitdump is cut down as it passes: so many bytes are kept, so many dropped, and then a record starts.
     */
    uint64_t to_keep, to_drop;
    size_t head_size;
    union {
        struct jitdump_header file;
        struct {
            struct jitdump_record record;
            struct jitdump_load load;
        };
    } head;
    bool is_past_header;

    size_t pending_size;
    uint8_t pending[JIT_PIECE_SIZE];
};

void jit_copy_init(struct jit_copy *copy, enum piece_kind kind);

/* A jitdump's load is in the recording as soon as its last byte has been added. */
void jit_copy_add(struct jit_copy *copy, const void *bytes, size_t size);

void jit_files_copy(enum image_ending ending);

#endif
