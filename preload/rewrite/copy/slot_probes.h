/* The code with which an untimed function counts its own calls (recorder/calls/untimed_slots.h). Each probe
 * ends in the ordinary hook, for when it does not apply. It saves %rax below the stack pointer, which is
 * free wherever a hook is. */
#ifndef PRELOAD_REWRITE_COPY_SLOT_PROBES_H
#define PRELOAD_REWRITE_COPY_SLOT_PROBES_H

#include "preload/rewrite/copy/writer.h"

enum { SLOT_PROBE_ENTRY_SIZE = 138, SLOT_PROBE_EXIT_MAX_SIZE = 103 };

/* Whether this process can have them at all. */
bool slot_probes_are_possible(void);

void slot_probe_entry(struct writer *writer, const struct function *function);

/* Before a return, or a tail call into measured code. */
void slot_probe_exit(struct writer *writer, const struct function *function);

#endif
