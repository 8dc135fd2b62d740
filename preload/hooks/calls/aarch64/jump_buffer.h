/* What setjmp saved. */
#ifndef PRELOAD_HOOKS_CALLS_AARCH64_JUMP_BUFFER_H
#define PRELOAD_HOOKS_CALLS_AARCH64_JUMP_BUFFER_H

#include <setjmp.h>
#include <stdint.h>

#include "cpu.h"

/* glibc mixes it with a guard that is private to the loader. A buffer of our own shows what that is. */
static __attribute__((noinline)) uintptr_t jump_buffer_stack_pointer(const struct __jmp_buf_tag *jump_buffer)
{
    enum { STACK_POINTER_SLOT = 13 };
    sigjmp_buf own;
    (void)sigsetjmp(own, 0);
    return jump_buffer->__jmpbuf[STACK_POINTER_SLOT] ^ own->__jmpbuf[STACK_POINTER_SLOT] ^
           cpu_stack_pointer();
}

#endif
