/* Extended records about the process itself. All but a thread's end are in definition blocks.
 *
 *   command      := string(executable's path) count string(argument)*
 *   thread name  := thread ticks string(name)        the latest one holds
 *   launch       := launch origin pid ticks string(program)
 *   launch failed:= launch                           the exec returned: no image will follow
 *   child ended  := pid ticks wait-status            as waitpid gives it
 *   clock anchor := ticks monotonic-ns wall-ns
 *   problem      := is-loss ticks string(text)
 *   thread end   := (nothing)                        in the thread's event block, after a time record
 *   unrecordable := launch                           its program is static, 32-bit or built for musl
 *   attached     := age-ns resident-bytes            of the process and its own memory, when recording began
 *   project      := is-partial string(folder)        LIBTRACE_PROJECT; other settings may leave out a part
 *   setting      := string(variable) string(value)   one of those that choose among calls, as it was given
 *   processor    := elf-machine                      before the command; without it, that was run on x86-64
 *
 * Ticks are absolute. A forked image has no command record of its own only if it died before writing it.
 *
 * A launch announces an image whose identity has this image as parent and the same launch number. Its origin
 * is an enum image_origin; a vfork child's exec is ORIGIN_SPAWN. The pid is 0 when it is not known. An exec
 * or spawn that did not fail and has no image left no trace. A fork is judged by the counts in image_status
 * instead, as a child killed before it has an image has done nothing. Records of a thread may follow its
 * end: the C library still frees then. */
#ifndef RECORDER_FORMAT_PROCESS_RECORDS_H
#define RECORDER_FORMAT_PROCESS_RECORDS_H

#include "recorder/format/records.h"

enum process_record {
    PROCESS_COMMAND = EXTENDED_PROCESS,
    PROCESS_THREAD_NAME,
    PROCESS_LAUNCH,
    PROCESS_LAUNCH_FAILED,
    PROCESS_CHILD_ENDED,
    PROCESS_CLOCK_ANCHOR,
    PROCESS_PROBLEM,
    PROCESS_THREAD_END,
    PROCESS_LAUNCH_UNRECORDABLE,
    PROCESS_PROJECT,
    PROCESS_ATTACHED,
    PROCESS_SETTING,
    PROCESS_PROCESSOR,
};

#endif
