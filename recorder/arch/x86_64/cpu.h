/* What portable code needs of the processor's registers and instructions. */
#ifndef RECORDER_ARCH_X86_64_CPU_H
#define RECORDER_ARCH_X86_64_CPU_H

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "x86-64"
#define CPU_MULTIARCH "x86_64-linux-gnu" /* Debian's folder under lib/ */
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64
#define CPU_VDSO_CLOCK "__vdso_clock_gettime"

/* Bounds for what must be known when compiling. os_page_size gives the real size. */
enum { CPU_LEAST_PAGE_SIZE = 4096, CPU_LARGEST_PAGE_SIZE = 4096 };

/* Whether code can be copied with counters and call hooks. */
enum { CPU_HAS_COPIES = true };

enum { CPU_JUMP_REACH = INT32_MAX };

static inline __attribute__((always_inline)) uintptr_t cpu_stack_pointer(void)
{
    uintptr_t stack_pointer;
    __asm__("mov %%rsp, %0" : "=r"(stack_pointer));
    return stack_pointer;
}

enum { CPU_SIGNS_RETURN_ADDRESSES = false };

/* From the word that a function has stored on its stack. */
static inline uintptr_t cpu_return_address(uintptr_t stored)
{
    return stored;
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

/* The same, if `*word` is `expected`. */
static inline bool cpu_replace_in_thread(uint64_t *word, uint64_t expected, uint64_t value)
{
    bool is_replaced;
    __asm__ volatile("cmpxchg %3, %1" : "=@ccz"(is_replaced), "+m"(*word), "+a"(expected) : "r"(value));
    return is_replaced;
}

/* Adds in the same way, and returns what was there before. */
static inline int64_t cpu_add_in_thread(int64_t *word, int64_t change)
{
    __asm__ volatile("xaddq %0, %1" : "+r"(change), "+m"(*word) : : "cc");
    return change;
}

/* The number of the highest bit that is set, of which there must be one. AMD's bsr is slow. A processor
 * without lzcnt runs it as bsr, and its answer for 1, which is 63 or 0, makes up for the difference. */
static inline unsigned cpu_top_bit(uint64_t word)
{
    uint64_t one = 1;
    __asm__("lzcnt %0, %0" : "+r"(word) : : "cc");
    __asm__("lzcnt %0, %0" : "+r"(one) : : "cc");
    return (unsigned)(word ^ one);
}

/* In primitives.S. Returns the flags as they are afterwards. */
__attribute__((visibility("hidden"))) uint64_t cpu_flip_flags(uint64_t flipped);

enum { CPU_TRAP_FLAG = 0x100, CPU_SYSTEM_CALL_SIZE = 2 };

/* Whether this thread gets SIGTRAP after each instruction. */
static inline bool cpu_is_stepping(void)
{
    return cpu_flip_flags(0) & CPU_TRAP_FLAG;
}

static inline void cpu_toggle_stepping(void)
{
    cpu_flip_flags(CPU_TRAP_FLAG);
}

#endif
