/* Code addresses as frame ids. An id lasts for one process image, and names the same code even after its
 * module is unloaded. The first use of an address writes its definition. 0 means that this failed.
 * Nothing here takes a lock, and all of it works in any hook or handler. */
#ifndef RECORDER_STACKS_FRAMES_H
#define RECORDER_STACKS_FRAMES_H

#include <stdatomic.h>
#include <stdint.h>

#include "recorder/base/compiler.h"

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

/* Where an address in rewritten code stands in the original. */
struct original_address {
    uintptr_t original;    /* the unwind rule at this address holds, */
    uintptr_t stack_shift; /* once so many bytes are added to the stack pointer */
};

/* Asked about interrupted instructions and about return addresses in no module. Leaves `place` alone for an
 * address that is in no copy. */
typedef void copy_resolver(uintptr_t address, struct original_address *place);
void frames_set_copy_resolver(copy_resolver *resolver);

/* In a forked child. */
void frames_forget_all(void);

#endif
