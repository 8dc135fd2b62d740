/* What script runtimes add to a recording. All are extended records in definition blocks.
 *
 *   runtime  := kind major minor          one that was recognised
 *   function := id line file              `line` is where it is defined, 0 for a main chunk
 *   text     := function which text       its name, or the directory that a relative `file` is under
 *   frame    := id kind function line number
 *   lines    := function region counter first_line line_count bitmap
 *   trace    := ticks outcome number parent exit function line
 *               abort_function abort_line abort_code abort_number abort_text
 *   piece    := kind file offset bytes    part of a jitdump file or perf map
 *
 * Functions have ids of their own, from 1; a builtin, or a runtime's own work, is one with a name and no
 * file. A frame's id is from the series of stack_records.h, and its `number` is a line's column, a
 * trace's number or a builtin's ELF address. A trace's `exit` is zigzagged.
 *
 * The region of REGION_SCRIPT_COUNTERS whose first label is `region` has a function's calls at index
 * `counter`, and then one counter for each line from `first_line`. The bitmap marks the lines with code. */
#ifndef RECORDER_FORMAT_SCRIPT_RECORDS_H
#define RECORDER_FORMAT_SCRIPT_RECORDS_H

#include "recorder/format/records.h"

enum script_record_kind {
    EXTENDED_SCRIPT_RUNTIME = EXTENDED_SCRIPT,
    EXTENDED_SCRIPT_FUNCTION,
    EXTENDED_SCRIPT_TEXT,
    EXTENDED_SCRIPT_FRAME,
    EXTENDED_SCRIPT_LINES,
    EXTENDED_SCRIPT_TRACE,
    EXTENDED_SCRIPT_PIECE,
};

enum { REGION_SCRIPT_COUNTERS = 8 };

enum script_runtime_kind { RUNTIME_LUA, RUNTIME_LUAJIT, RUNTIME_V8, RUNTIME_PYTHON, RUNTIME_SPIDERMONKEY };

enum script_text { SCRIPT_TEXT_NAME, SCRIPT_TEXT_DIRECTORY };

enum script_frame_kind {
    SCRIPT_FRAME_INTERNAL,
    SCRIPT_FRAME_BUILTIN,
    SCRIPT_FRAME_LINE,
    SCRIPT_FRAME_TRACE,
};

enum trace_outcome {
    TRACE_FINISHED,
    TRACE_ABORTED,
    TRACE_FLUSHED, /* all of a state's traces were dropped; only `ticks` is set */
};

/* An abort_code is LuaJIT 2.1's own, or this for an error that came as text. */
enum { TRACE_ABORT_IN_WORDS = 255 };

enum piece_kind { PIECE_JITDUMP, PIECE_PERF_MAP };

/* Ends the note about a runtime that was left alone, which the recorder or the command may write. */
#define SCRIPTS_UNRECORDED_WORDS \
    "and scripts were not recorded. To see what their lines allocate, use --record scripts."

#endif
