/* A loaded module with probes: its code as it was built, and the stubs and trampolines beside it.
 *
 * Until a function is first entered, its first five bytes are a *trigger*: a jump whose stub has the function
 * analysed and its blocks probed. Change nothing without hits_lock; lookups need none. */
#ifndef PRELOAD_REWRITE_HITS_PROBED_MODULE_H
#define PRELOAD_REWRITE_HITS_PROBED_MODULE_H

#include "preload/rewrite/analysis/on_demand.h"
#include "preload/rewrite/instructions/assembler.h"
#include "recorder/hits/hit_module.h"
#include "recorder/stacks/frames.h"

enum { STUB_SIZE = 16, TRAMPOLINE_CODE_SIZE = 32 };

struct trigger {
    uint8_t beneath[LONG_JUMP_SIZE]; /* what takes its place */
    bool is_armed;
    uint32_t moved_entry; /* a trampoline that does what the function's first bytes did, from 1; or 0 */
};

enum trampoline_use {
    TRAMPOLINE_OF_HOST, /* its instructions have made room for an island */
    TRAMPOLINE_OF_ENTRY,
    TRAMPOLINE_OF_CALL, /* takes back the push of a call that serves as a probe */
};

/* After `lead` bytes, `size` bytes run in step with the original from `offset` on. */
struct trampoline {
    uint8_t code[TRAMPOLINE_CODE_SIZE];
    uint32_t offset;
    uint8_t lead, size;
    uint16_t use;
};

/* Never freed, as lookups take no lock; used again once its module is gone. */
struct probed_module {
    struct probed_module *next;
    const struct loaded_module *_Atomic module; /* NULL while unused */
    struct hit_module *hits;
    struct on_demand analysis;
    bool is_withdrawn;
    uint32_t cleared_count;   /* of functions, by probes_remove_some */
    struct trigger *triggers; /* by function */
    uint8_t *revealed;        /* by page: whether program.code has it */
    uint8_t *protections;     /* by page: what the program gave it, with PROTECTION_GIVEN; else 0 */
    uint8_t *stubs;      /* the first is the address of probe_entry; then the triggers', then the marks' */
    uint32_t stub_count; /* that are written */
    size_t stubs_size, mapped_size;
    struct trampoline *trampolines;
    uint32_t trampoline_count, trampoline_limit;
};

enum { PROTECTION_GIVEN = 0x80 };

/* Finds its functions and takes the memory, but changes no code. Returns why it cannot be probed; `*made` is
 * set only if it can. */
enum refusal probed_module_make(struct loaded_module *module, struct probed_module **made);
void probed_module_remove(struct probed_module *probed);

/* Linked by `next`; some may be unused. */
struct probed_module *probed_modules_first(void);

#define FOR_EACH_PROBED_MODULE(item)                                                                       \
    for (__typeof__(struct probed_module *)(item) = probed_modules_first(); (item); (item) = (item)->next) \
        if ((item)->module)

/* The module whose code or read-only data, or whose stub, is at an address; or NULL. */
struct probed_module *probed_module_holding(uintptr_t address);
struct probed_module *probed_module_of_stub(uintptr_t address);

static inline uint8_t *probed_trigger_stub(const struct probed_module *probed, uint32_t function)
{
    return probed->stubs + (size_t)(1 + function) * STUB_SIZE;
}

static inline uint8_t *probed_mark_stub(const struct probed_module *probed, uint32_t mark)
{
    return probed_trigger_stub(probed, probed->analysis.program.functions.count + mark);
}

/* The number that probed_trigger_stub takes for the stub that holds an address. */
static inline uint32_t probed_stub_number(const struct probed_module *probed, uintptr_t address)
{
    return (uint32_t)((address - (uintptr_t)probed->stubs) / STUB_SIZE) - 1;
}

/* Writes the stubs of all triggers, and of all marks so far. */
bool probed_module_write_stubs(struct probed_module *probed);

/* Adds a trampoline that runs `size` bytes of instructions, none a jump or a call, and goes on after them.
 * One of an entry starts with five bytes that entry_patch may divert. NULL if there is no room. */
struct trampoline *probed_module_move(struct probed_module *probed, uint32_t offset, uint32_t size,
                                      enum trampoline_use use);
struct trampoline *probed_module_undo_call(struct probed_module *probed, uint32_t offset,
                                           const uint8_t *stub);

/* live_code_open, for bytes of the module. */
bool probed_module_open(const struct probed_module *probed, uint32_t offset, size_t size);

/* A jump at `offset`. */
void probed_module_jump(const struct probed_module *probed, uint32_t offset, const uint8_t *target,
                        uint8_t bytes[LONG_JUMP_SIZE]);

/* Leaves `original` alone for an address that is in no stub, island or trampoline. */
void probed_modules_find_original(uintptr_t address, struct original_address *original);

#endif
