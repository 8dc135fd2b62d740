/* `--record hits` on x86-64. The code stays where it is. Each block starts with a jump to a stub, which marks
 * the block, puts the bytes back and goes on there, so code that has run once costs nothing.
 *
 * All of these keep errno, and may be called with signals open. */
#ifndef PRELOAD_REWRITE_HITS_HITS_H
#define PRELOAD_REWRITE_HITS_HITS_H

#include "recorder/format/coverage_records.h"
#include "recorder/stacks/frames.h"

/* For a module that no thread is running yet. With a reason, it is only named in the recording. */
void hits_add_module(struct loaded_module *module, enum refusal refusal);

/* For one that threads may be running. Analyses its functions until about `deadline`, on the monotonic clock,
 * and returns whether all are done. Their probes are left spent, for the command to put in. */
bool hits_add_running_module(struct loaded_module *module, enum refusal refusal, uint64_t deadline);

/* Takes probes out until about `deadline`, and returns whether all are out. */
bool hits_remove_some(uint64_t deadline);

/* Takes every probe out, from any thread. With a reason, reports say that hits are missing from here on. */
void hits_remove_all(enum refusal refusal);

/* Gives up what a sandbox must not be left with. */
void hits_before_filter(void);

/* The program is about to install a seccomp filter, which os_allows already obeys. Whether probes could still
 * take themselves out under it. */
bool hits_are_allowed(void);

/* As in rewriter.h. */
bool hits_hold(uintptr_t address);
void hits_find_original(uintptr_t address, struct original_address *original);
void hits_before_protect(uintptr_t address, size_t size, int protection);
void hits_before_write(uintptr_t address, size_t size);

/* For entry_patch: five bytes that every call of the function passes. NULL if its own are as they were built.
 */
uint8_t *hits_lend_entry(const uint8_t *function);

/* Where to read this code as it was built: islands stay in its padding when the probes are out. */
const uint8_t *hits_code_as_built(const uint8_t *code, size_t size);

/* The stack of a stub, for probe_entry.S. */
struct stub_frame {
    uintptr_t stub;
    const uint8_t *resume;
};

void probe_fired(struct stub_frame *frame);

#endif
