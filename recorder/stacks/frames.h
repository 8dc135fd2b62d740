/* Code addresses as frame ids. An id lasts for one process image, and names the same code even after its
 * module is unloaded. The first use of an address writes its definition. 0 means that this failed.
 * Nothing here takes a lock, and all of it works in any hook or handler. */
#ifndef RECORDER_STACKS_FRAMES_H
#define RECORDER_STACKS_FRAMES_H

#include <stdatomic.h>
#include <stdint.h>

#include "recorder/base/compiler.h"
#include "recorder/stacks/unwind_rule.h"
#include "recorder/stacks/word_map.h"

uint32_t frames_of_function(uintptr_t entry);
uint32_t frames_of_return(uintptr_t return_address);

/* An id that the caller defines with a record of its own, before it uses it. */
uint32_t frames_reserve(void);

/* Changes when a module is unloaded and in a forked child, and is never 0.
 * Whoever keeps frame ids by address must then forget them. */
extern INTERNAL _Atomic uint32_t frames_generation;

/* What code is to a stack. Say so before it runs. */
enum code_role {
    CODE_ORDINARY,
    CODE_FORWARDER, /* one form of operator new that calls another: left out as the innermost frame */
    CODE_HOOK,      /* records a request; so what it asks for itself is not recorded again, */
    CODE_ALLOCATOR, /* nor what this code asks for when a hook has called it */
};

void frames_set_role(uintptr_t start, uintptr_t end, enum code_role role);

/* Marks a script interpreter's code within a module, or none with NULL. Of each run of its frames, a stack
 * keeps the outermost: the function by which it was entered. */
typedef bool code_test(uintptr_t address);
void frames_set_interpreter(const struct loaded_module *module, code_test *is_interpreter);

/* Where an address in rewritten code stands in the original. */
struct original_address {
    uintptr_t original;    /* the unwind rule at this address holds, */
    uintptr_t stack_shift; /* once so many bytes are added to the stack pointer */
};

/* Asked about interrupted instructions and about return addresses in no module. Leaves `origin` alone for an
 * address that is in no copy. */
typedef void copy_resolver(uintptr_t address, struct original_address *origin);
void frames_set_copy_resolver(copy_resolver *resolver);

/* In a forked child. */
void frames_forget_all(void);

/* For the unwinder: an address's id and its unwind rule are learnt once, and found with one lookup. */

/* Added to an address that is no return address. */
#define FRAME_EXACT (UINT64_C(1) << 62)

/* The id of a frame whose definition could not be written. No stack can hold it. */
#define FRAME_UNDEFINED UINT32_MAX

union frame_facts {
    struct {
        uint32_t id; /* 0: left out of stacks */
        struct unwind_rule rule;
    };
    uint64_t word;
};

extern INTERNAL struct word_map frame_cache;

/* An address that holds no code gets id 0 and RULE_END. */
union frame_facts frame_cache_learn(uint64_t key);

static inline union frame_facts frame_cache_get(uint64_t key)
{
    union frame_facts facts = {.word = word_map_get(&frame_cache, key)};
    return likely(facts.word) ? facts : frame_cache_learn(key);
}

/* False for an address that is in no rewritten copy. */
bool frame_cache_find_original(uintptr_t address, struct original_address *origin);

void frame_cache_forget_module(struct loaded_module *module);

/* Forgets what was learnt of a new module's addresses while they were in none. */
void frame_cache_forget_strays(struct loaded_module *module);

#endif
