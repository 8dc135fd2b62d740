/* Plays a tracer that attaches to its USDT probes: usage `probe_points DISTANCE...`, each from main to a
 * probe. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hits/inline_calls.h"

/* The note is the one that <sys/sdt.h> writes. */
#define PROBE(label)                                                                                    \
    __asm__ volatile(label                                                                              \
                     ": nop\n.pushsection .note.stapsdt, \"\", @note\n.balign 4\n.long 8, 3f - 2f, 3\n" \
                     ".asciz \"stapsdt\"\n2: .quad " label ", 0, 0\n.asciz \"app\", \"step\", \"\"\n"   \
                     "3: .balign 4\n.popsection")

enum { PAGE = 4096, OPCODE_BREAKPOINT = 0xcc };

static volatile sig_atomic_t hits;

static void count_hit(int number)
{
    hits += number == SIGTRAP;
}

static int with_probe(int value)
{
    PROBE("probe_inside");
    return value + 1; /* runs 1 */
}

static void with_probe_after_call(void)
{
    getpid();
    PROBE("probe_after_call");
}

/* By an inline system call, as the recorder sees nothing of a tracer. */
static void set_breakpoint(uintptr_t address)
{
#ifdef FROM_LIBRARY /* a real tracer's call is not in the measured code either */
    inline_mprotect(address & -(uintptr_t)PAGE, 1, PROT_READ | PROT_WRITE | PROT_EXEC);
#else
    long result = SYS_mprotect;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(address & -(uintptr_t)PAGE), "S"(1L),
                       "d"((long)(PROT_READ | PROT_WRITE | PROT_EXEC))
                     : "rcx", "r11", "memory");
#endif
    *(volatile uint8_t *)address = OPCODE_BREAKPOINT;
}

int main(int count, char **arguments)
{
    signal(SIGTRAP, count_hit);
    for (int i = 1; i < count; i++)
        set_breakpoint((uintptr_t)main + strtol(arguments[i], NULL, 10));
    int result = with_probe(1);
    with_probe_after_call();
    printf("%d, %d hits\n", result, hits);
    return 0;
}
