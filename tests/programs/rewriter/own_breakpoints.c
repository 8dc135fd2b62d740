/* Has int3 in its own code, as the assertions of doctest and Catch2 do, and goes on after each. */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>

#define BREAK() __asm__ volatile("int3")
#define SEPARATE __attribute__((noinline))

static volatile sig_atomic_t traps, steps;

static void count_trap(int number)
{
    traps += number == SIGTRAP;
}

SEPARATE static void step(void)
{
    steps++;
}

SEPARATE static void in_assertion(int value)
{
    if (__builtin_expect(value < 2, 0))
        BREAK(); /* runs 2 */
    step();      /* runs 10 */
}

SEPARATE static void in_else(int value)
{
    if (value > 0)
        step(); /* runs 9 */
    else
        BREAK(); /* runs 1 */
    step();      /* runs 10 */
}

SEPARATE static void after_call(void)
{
    step();
    BREAK(); /* runs 10 */
    if (traps < 0)
        step(); /* runs 0 */
}

#ifdef DEBUGGER
extern const int breakpoint_offset;

void debugged(void)
{
    step();
    __asm__ volatile("1: mov $1, %%eax\n.pushsection .rodata\n"
                     "breakpoint_offset: .long 1b - debugged\n.popsection" ::
                         : "rax");
}

/* Inline, as the recorder sees nothing of a debugger. */
static long call_system(long number, uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth)
{
    register uintptr_t r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

/* An ifunc resolver runs before the recorder does. */
static void (*set_breakpoint(void))(void)
{
    long memory = call_system(SYS_open, (uintptr_t) "/proc/self/mem", O_WRONLY, 0, 0);
    call_system(SYS_pwrite64, memory, (uintptr_t) "\xcc", 1, (uintptr_t)debugged + breakpoint_offset);
    return step;
}

static void resolved(void) __attribute__((ifunc("set_breakpoint")));
void (*keeps_resolved)(void) = resolved;
#endif

int main(void)
{
    signal(SIGTRAP, count_trap);
    step();
    for (int i = 0; i < 10; i++) {
        in_assertion(i);
        in_else(i);
        after_call();
    }
    printf("%d traps, %d steps\n", traps, steps);
    return 0;
}
