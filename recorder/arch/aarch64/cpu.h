/* What portable code needs of the processor's registers and instructions. */
#ifndef RECORDER_ARCH_AARCH64_CPU_H
#define RECORDER_ARCH_AARCH64_CPU_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "aarch64"
#define CPU_MULTIARCH "aarch64-linux-gnu" /* Debian's folder under lib/ */
#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_SECCOMP_ARCHITECTURE AUDIT_ARCH_AARCH64
#define CPU_VDSO_CLOCK "__kernel_clock_gettime"

/* Bounds for what must be known when compiling. os_page_size gives the real size. */
enum { CPU_LEAST_PAGE_SIZE = 4096, CPU_LARGEST_PAGE_SIZE = 65536 };

/* Whether code can be copied with counters and call hooks. */
enum { CPU_HAS_COPIES = false };

enum { CPU_JUMP_REACH = (1 << 27) - 4, CPU_SYSTEM_CALL_SIZE = 4 };

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void)
{
    uintptr_t stack_pointer;
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    return stack_pointer;
}

/* The same as it was before the call of the function that this is inlined in. clang's __builtin_dwarf_cfa
 * gives the frame pointer. */
#ifdef __clang__
#define CPU_CALLERS_STACK_POINTER() ((uintptr_t)__builtin_sponentry())
#else
#define CPU_CALLERS_STACK_POINTER() ((uintptr_t)__builtin_dwarf_cfa())
#endif

/* A function may sign its return address before it stores it. The hint is xpaclri, which leaves a plain
 * address alone, and does nothing on a processor that cannot sign. */
enum { CPU_SIGNS_RETURN_ADDRESSES = true };

static inline uintptr_t cpu_return_address(uintptr_t stored)
{
    register uintptr_t link __asm__("x30") = stored;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* Stores `value` if `*word` is `expected`, so that no signal comes between the test and the store. It orders
 * nothing for other threads. */
static inline bool cpu_replace_in_thread(uint64_t *word, uint64_t expected, uint64_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* The same, if it is 0. The compiler moves no access across this one. */
static inline bool cpu_claim_in_thread(uintptr_t *word, uintptr_t value)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool is_claimed = cpu_replace_in_thread(word, 0, value);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return is_claimed;
}

/* Adds in the same way, and returns what was there before. */
static inline int64_t cpu_add_in_thread(int64_t *word, int64_t change)
{
    return __atomic_fetch_add(word, change, __ATOMIC_RELAXED);
}

/* The number of the highest bit that is set, of which there must be one. */
static inline unsigned cpu_top_bit(uint64_t word)
{
    return 63 - (unsigned)__builtin_clzll(word);
}

/* Only a tracer can make a thread step here. */
static inline bool cpu_is_stepping(void)
{
    return false;
}

static inline void cpu_toggle_stepping(void)
{
}

#endif
