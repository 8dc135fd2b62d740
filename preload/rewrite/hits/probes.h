/* Puts a module's triggers and probes in, and takes them out. Hold hits_lock, and end with live_code_close.
 */
#ifndef PRELOAD_REWRITE_HITS_PROBES_H
#define PRELOAD_REWRITE_HITS_PROBES_H

#include "preload/rewrite/hits/probed_module.h"

/* For a module that nothing runs yet: a trigger at each function, or its probes where that cannot wait. */
void probes_start(struct probed_module *probed);

/* For one that threads may be running: plans probes, and leaves them spent. The second takes probes out. Each
 * works until about `deadline`, on the monotonic clock, and returns whether it has finished. */
bool probes_start_spent(struct probed_module *probed, uint64_t deadline);
bool probes_remove_some(struct probed_module *probed, uint64_t deadline);

/* These serve a stub, and return where its thread goes on. Any number of threads may come to one. */
const uint8_t *probes_fire_trigger(struct probed_module *probed, uint32_t function);
const uint8_t *probes_fire(struct probed_module *probed, uint32_t mark);

/* The same with no lock, and signals open, in a process of one thread. NULL if it cannot be done so. */
const uint8_t *probes_fire_alone(struct probed_module *probed, uint32_t mark);

/* Five bytes that all callers of a function pass, and that are the caller's to change. If there are none, the
 * function loses its probes, and the result is NULL. */
uint8_t *probes_lend_entry(struct probed_module *probed, uint32_t offset);

/* Leaves the functions that hold these bytes as they were built. They are not measured. */
void probes_give_back(struct probed_module *probed, uint32_t start, uint32_t end, enum refusal refusal);

/* Takes all triggers and probes out. With a reason, the recording is told that hits are missing from here on.
 */
void probes_withdraw(struct probed_module *probed, enum refusal refusal);

/* In a forked child: sets right what a thread that has vanished was analysing. */
void probes_recover(void);

#endif
