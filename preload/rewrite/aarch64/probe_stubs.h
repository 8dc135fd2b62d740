/* A loaded module with probes, and the stub that each of them jumps to. Change nothing without hits_lock;
 * lookups need none. */
#ifndef PRELOAD_REWRITE_AARCH64_PROBE_STUBS_H
#define PRELOAD_REWRITE_AARCH64_PROBE_STUBS_H

#include "preload/rewrite/aarch64/assembler.h"
#include "recorder/hits/hit_module.h"
#include "recorder/stacks/frames.h"

/* probe_entry returns to `resume` when the instruction is back in its place, and otherwise to `bypass`. */
struct stub {
    uint32_t save, call;
    uint32_t resume[2];
    uint32_t bypass[1 + MOVED_MAX_WORDS];
    uint32_t mark : 31, is_joined : 1;
};

/* Never freed, as lookups take no lock; used again once its module is gone. */
struct probed_module {
    struct probed_module *next;
    const struct loaded_module *_Atomic module; /* NULL while unused */
    struct hit_module *hits;
    int protection;
    struct stub *stubs; /* by address; the first is a jump to probe_entry */
    uint32_t stub_count;
    size_t mapped_size;
};

/* Describes the module to the recording, and leaves its probes spent. NULL, with the reason, if it cannot be
 * probed. */
struct probed_module *probed_module_make(struct loaded_module *module, enum refusal *refusal);
void probed_module_remove(struct probed_module *probed);

/* Linked by `next`; some may be unused. */
struct probed_module *probed_modules_first(void);

#define FOR_EACH_PROBED(item)                                                                              \
    for (__typeof__(struct probed_module *)(item) = probed_modules_first(); (item); (item) = (item)->next) \
        if ((item)->module)

/* The stub that holds an address, and its module; or NULL. */
const struct stub *probed_stub_at(uintptr_t address, struct probed_module **owner);

/* A copy_resolver. */
void probed_stub_find_original(uintptr_t address, struct original_address *original);

#endif
