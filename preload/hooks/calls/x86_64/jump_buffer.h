/* What setjmp saved. */
#ifndef PRELOAD_HOOKS_CALLS_X86_64_JUMP_BUFFER_H
#define PRELOAD_HOOKS_CALLS_X86_64_JUMP_BUFFER_H

#include <setjmp.h>
#include <stdint.h>

/* glibc keeps it rotated, and mixed with the guard in the thread's control block. */
static inline uintptr_t jump_buffer_stack_pointer(const struct __jmp_buf_tag *jump_buffer)
{
    enum { STACK_POINTER_SLOT = 6, ROTATION = 17 };
    uintptr_t guard, mangled = (uintptr_t)jump_buffer->__jmpbuf[STACK_POINTER_SLOT];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (mangled >> ROTATION | mangled << (64 - ROTATION)) ^ guard;
}

#endif
