/* What thunk_code.S and the handlers agree on. */
#ifndef PRELOAD_SCRIPT_COMMON_AARCH64_THUNK_FRAME_H
#define PRELOAD_SCRIPT_COMMON_AARCH64_THUNK_FRAME_H

#define THUNK_CODE_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

/* The thunk's stack frame. A walk of the stack finds it at the stack pointer that goes with thunk_return. */
struct thunk_call {
    void *note; /* NULL at first; the handler's to set */
    const struct thunk *thunk;
    uintptr_t fifth, sixth;
    uintptr_t preserved_registers[10];                      /* the caller's, but for its frame pointer */
    uintptr_t frame_pointer, return_address, stack_pointer; /* a hook's frame */
    uintptr_t padding;
};
#endif

#endif
