/* `--record hits` on aarch64. A probe is a jump in place of one instruction. Its stub marks the block, puts
 * the instruction back and goes on there. If that cannot be done, the stub runs a copy of it, so a probe that
 * stays in costs only time.
 *
 * All of these keep errno, and may be called with signals open. */
#ifndef PRELOAD_REWRITE_AARCH64_PROBES_H
#define PRELOAD_REWRITE_AARCH64_PROBES_H

#include "recorder/elf/module.h"
#include "recorder/format/coverage_records.h"

/* Does nothing if the module has had its turn. With a reason, it is only named in the recording. During an
 * attach the probes are left spent, for the command to put in. */
void probes_add_module(struct loaded_module *module, enum refusal refusal);

/* Takes every probe out. With a reason, that is for good, and reports say that hits are missing from here on.
 */
void probes_remove_all(enum refusal refusal);

/* Leaves the functions that hold these bytes as they were built. They are not measured. `protection` is what
 * the program is about to give them, or -1 if it will write to them. */
void probes_give_back(uintptr_t start, uintptr_t end, int protection);

/* Whether the address is in a module that has probes. */
bool probes_hold(uintptr_t address);

/* Whether the program's seccomp filters still let them be taken out. */
bool probes_are_allowed(void);

/* For probe_entry.S, which returns to `*next`. */
void probes_serve(const uint32_t **next);

#endif
