/* The files, functions and frames of scripts. They are known by what they are and not by an address, so
 * loading a script again adds nothing. Each is written to the recording at its first use in an image. */
#ifndef RECORDER_SCRIPTS_SCRIPT_FRAMES_H
#define RECORDER_SCRIPTS_SCRIPT_FRAMES_H

#include <stdatomic.h>
#include <stdbool.h>

#include "recorder/base/compiler.h"
#include "recorder/format/script_records.h"

/* Text that was compiled as one piece. */
struct script_chunk {
    uint64_t key;
    bool is_file; /* not a string that the program made up */
    const char *directory;
    char file[];
};

struct script_function {
    _Atomic uint64_t id; /* with the epoch that it belongs to in the upper half */
    const struct script_chunk *chunk;
    const char *name;
    uint32_t line;

    /* For coverage: its calls, and then a counter for each line from the first. */
    _Atomic uint32_t counters_epoch;
    _Atomic uint64_t *counters;
    uint32_t first_line, line_count;
};

/* Never 0, and another in each forked child. */
extern INTERNAL uint32_t script_epoch;

/* Each gives NULL or 0 once the image has stopped, and takes NULL for what such a call gave. */

/* `name` is by Lua's convention: "@file", "=label", or else the text itself. */
const struct script_chunk *script_chunk_of(const char *name);

/* Says that a function starts on this line; "" if it has no name. A line with two names keeps neither. */
void script_chunk_name_line(const struct script_chunk *chunk, uint32_t line, const char *name);

/* `shape` tells apart functions that start on one line. */
struct script_function *script_function_at(const struct script_chunk *chunk, uint32_t line, uint64_t shape);

/* For a runtime that knows its functions' names. `name` may be NULL. */
struct script_function *script_function_called(const struct script_chunk *chunk, uint32_t line,
                                               const char *name);

/* A builtin, or a piece of a runtime's own work. */
struct script_function *script_function_named(const char *name);

uint32_t script_function_id(struct script_function *function);

uint32_t script_frame(enum script_frame_kind kind, struct script_function *function, uint32_t line,
                      uint64_t number);

/* Says that a runtime was recognised. */
void script_note_runtime(enum script_runtime_kind kind, unsigned major, unsigned minor);

/* In a forked child. */
void script_start_epoch(void);

#endif
