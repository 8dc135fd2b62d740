/* What script runtimes add to a recording. All are extended records in definition blocks.
 *
 *   function := id line file directory    `line` is where it is defined; a relative `file` is under
 * `directory` name     := id name                   of a function; a builtin or a runtime's own work has a
 * name alone frame    := id kind function line number lines    := function region counter first_line count
 * step* trace    := ticks outcome number parent exit function line abort_function abort_line abort_code
 * abort_number abort_text engine   := major minor               the version of V8, whose jitdump must be read
 * by it piece    := kind file offset bytes    part of a jitdump file or perf map
 *
 * Functions have ids of their own, from 1. A frame's id is from the series of stack_records.h, and its
 * `number` is a trace's number or a builtin's ELF address.
 *
 * `lines` lists a function's lines that have code, each a step on from the one before, starting at
 * `first_line`; a long list takes several records. The region of REGION_SCRIPT_COUNTERS whose first label is
 * `region` has the function's calls at index `counter`, and line N at counter + 1 + N - first_line. */
#ifndef RECORDER_FORMAT_SCRIPT_RECORDS_H
#define RECORDER_FORMAT_SCRIPT_RECORDS_H

#include "recorder/format/records.h"

enum script_record_kind {
    EXTENDED_SCRIPT_FUNCTION = EXTENDED_SCRIPT,
    EXTENDED_SCRIPT_NAME,
    EXTENDED_SCRIPT_FRAME,
    EXTENDED_SCRIPT_LINES,
    EXTENDED_SCRIPT_TRACE,
    EXTENDED_SCRIPT_ENGINE,
    EXTENDED_SCRIPT_PIECE,
};

enum {
    REGION_SCRIPT_COUNTERS = 8
};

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
enum {
    TRACE_ABORT_IN_WORDS = 255
};

enum piece_kind {
    PIECE_JITDUMP,
    PIECE_PERF_MAP
};

#endif
