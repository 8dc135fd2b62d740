/* Threads on one CPU add to its counter in a restartable sequence. No update may be lost.
 * The macros choose where the descriptor and the abort handler are, as librseq and tcmalloc differ in that.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/rseq.h>

enum { THREADS = 3, ROUNDS = 30000 };
static long counters[CPU_SETSIZE];

#ifndef SECTION
#define SECTION "__rseq_cs"
#endif

#ifdef AT_RUN_TIME
#define DESCRIBE                                                                \
    "leaq 1f(%%rip), %%rax\nmovq %%rax, 8(%[own])\nmovq $2f - 1f, 16(%[own])\n" \
    "leaq 4f(%%rip), %%rax\nmovq %%rax, 24(%[own])\nmovq %[own], %%rax\n"
#else
#define DESCRIBE                                                                           \
    ".pushsection " SECTION ", \"aw\"\n.balign 32\n3: .long 0, 0\n.quad 1f, 2f - 1f, 4f\n" \
    ".popsection\nleaq 3b(%%rip), %%rax\n"
#endif

#ifdef SIGNATURE_IN_NOP
#define ABORT                                                                                           \
    ".pushsection .text.unlikely, \"ax\"\n.byte 0x0f, 0x1f, 0x05\n.long 0x53053053\n4: jmp %l[again]\n" \
    ".popsection\n"
#else
#define ABORT                                                                                           \
    ".pushsection __rseq_failure, \"ax\"\n.byte 0x0f, 0xb9, 0x3d\n.long 0x53053053\n4: jmp %l[again]\n" \
    ".popsection\n"
#endif

static int succeed(void)
{
    return 1;
}

static int (*volatile finish)(void) = succeed;

/* Optimised, it ends in an indirect jump, so its labels could be those of a computed goto. */
static __attribute__((noinline)) int try_add(struct rseq *area)
{
    static __thread struct rseq_cs own;
    unsigned cpu = *(volatile unsigned *)&area->cpu_id_start;
    __asm__ volatile goto(DESCRIBE "movq %%rax, %[descriptor]\n"
                                   "1: cmpl %[cpu], %[now]\njne %l[again]\nmovq %[counter], %%rax\n"
                                   ".rept 40\npause\n.endr\nincq %%rax\nmovq %%rax, %[counter]\n2:\n" ABORT
                          :
                          : [descriptor] "m"(area->rseq_cs), [cpu] "r"(cpu), [now] "m"(area->cpu_id),
                            [counter] "m"(counters[cpu]), [own] "r"(&own)
                          : "rax", "memory", "cc"
                          : again);
    return finish();
again:
    return 0;
}

static void *work(void *unused)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (int i = 0; i < ROUNDS; i++)
        while (!try_add(area))
            continue;
    return unused;
}

int main(void)
{
    cpu_set_t one;
    if (__rseq_size == 0) {
        puts("this kernel has no restartable sequences");
        return 0;
    }
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0)
        return 1;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    long sum = 0;
    for (int i = 0; i < CPU_SETSIZE; i++)
        sum += counters[i];
    printf("%ld\n", sum);
    return 0;
}
