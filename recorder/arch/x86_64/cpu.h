/* What portable code needs of the processor's registers and instructions. */
#ifndef RECORDER_ARCH_X86_64_CPU_H
#define RECORDER_ARCH_X86_64_CPU_H

#include <stdbool.h>
#include <stdint.h>

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void)
{
    uintptr_t stack_pointer;
    __asm__("mov %%rsp, %0" : "=r"(stack_pointer));
    return stack_pointer;
}

/* Stores `value` if `*word` is 0, so that no signal comes between the test and the store. Other threads must
 * not compete: it has no lock prefix. */
static inline bool cpu_claim_in_thread(uintptr_t *word, uintptr_t value)
{
    uintptr_t zero = 0;
    bool is_claimed;
    __asm__ volatile("cmpxchg %3, %1" : "=@ccz"(is_claimed), "+m"(*word), "+a"(zero) : "r"(value) : "memory");
    return is_claimed;
}

#endif
