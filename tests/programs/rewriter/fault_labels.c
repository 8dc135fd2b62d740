/* A handler knows a faulting instruction by its address, and goes on at another. The macros choose how. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#if defined RELATIVE_TABLE
#define WORD ".long"
#define FROM " - ."
#define ADDRESS(word) ((intptr_t) & (word) + (word))
typedef int32_t word;
#else
#define WORD ".quad"
#define FROM ""
#define ADDRESS(word) (word)
typedef intptr_t word;
#endif

#if defined IN_RANGE
#define ENTRY ""
extern const char __start_guarded[], __stop_guarded[];
#elif defined COMPARED
#define ENTRY ".globl fault, resume\n.hidden fault, resume\n.set fault, 1b\n.set resume, 2b\n"
extern const char fault[], resume[];
#else
#define ENTRY \
    ".pushsection faults, \"aw\"\n.balign 8\n" WORD " 1b" FROM "\n" WORD " 2b" FROM "\n.popsection\n"
extern const word __start_faults[], __stop_faults[];
#endif

static int pass(int value)
{
    return value;
}

static int (*volatile finish)(int) = pass;

static __attribute__((noinline, section("guarded"))) int try_read(const int *address)
{
    int value = -1;
    __asm__ volatile("1: movl (%1), %0\naddl $1, %0\n2:\n" ENTRY : "+a"(value) : "d"(address) : "memory");
    return finish(value);
}

static void recover(int number, siginfo_t *info, void *context)
{
    (void)info;
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#if defined IN_RANGE
    if (*next >= (greg_t)__start_guarded && *next < (greg_t)__stop_guarded) {
        *next += 5; /* the load and the addition */
        return;
    }
#elif defined COMPARED
    if (*next == (greg_t)fault) {
        *next = (greg_t)resume;
        return;
    }
#else
    for (const word *entry = __start_faults; entry < __stop_faults; entry += 2) {
        if (*next == ADDRESS(entry[0])) {
            *next = ADDRESS(entry[1]);
            return;
        }
    }
#endif
    _exit(number);
}

int main(void)
{
    const int six = 6;
    const int *volatile nowhere = NULL;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
    printf("%d %d\n", try_read(&six), try_read(nowhere)); /* runs 1 */
    return 0;
}
