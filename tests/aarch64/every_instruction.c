/* The program's own unwinder, from a signal at each instruction of libtrace.so and of the code that it makes.
 * A child does the work. Its parent takes it through that one instruction at a time, and sends the signal at
 * each new address where it is not blocked. Prints how many addresses there were.
 * Usage: every_instruction ROUNDS, which run at full speed first: to step through a new stack takes a minute.
 */
#include <dlfcn.h>
#include <elf.h>
#include <execinfo.h>
#include <sched.h>
#include <search.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "tests/acceptance/attach/check.h"

#define UNSEEN __attribute__((no_instrument_function))

enum { MOST_FRAMES = 64, MOST_STEPS = 2000000, ZERO_REGISTER = 31 };

static void *in_main;
static void *volatile sink;
static pid_t child;

/* A leaf, whose return address is in a register throughout. */
static __attribute__((noinline)) size_t next_size(size_t size)
{
    for (size_t i = 0; i < size % 3; i++)
        sink = NULL;
    return size + 1;
}

static __attribute__((noinline)) void work(size_t size)
{
    sink = malloc(next_size(size));
    sink = realloc(sink, 100 * size);
    free(sink);
    free(sink = calloc(size, 3));
    free(sink = aligned_alloc(64, 64));
    munmap(mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

static UNSEEN void look_for_main(int signal)
{
    (void)signal;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    while (count > 0 && frames[count - 1] != in_main)
        count--;
    CHECK(count > 0);
}

/* SIGSTOP marks the start and the end of the steps. */
static __attribute__((noinline)) void be_traced(size_t early_rounds)
{
    static char stack[1 << 17];
    in_main = __builtin_return_address(0);
    look_for_main(0); /* loads the unwinder */
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(
        !sigaction(SIGPROF, &(struct sigaction){.sa_handler = look_for_main, .sa_flags = SA_ONSTACK}, NULL));
    CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
    for (size_t round = 0; round < early_rounds + 2; round++) {
        if (round == early_rounds)
            raise(SIGSTOP);
        work(10 + round);
    }
    raise(SIGSTOP);
}

static UNSEEN struct user_regs_struct registers(void)
{
    struct user_regs_struct values;
    CHECK(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&values, sizeof values}) == 0);
    return values;
}

/* The signal that stops the child next, or 0 if it ends. */
static UNSEEN int resume(enum __ptrace_request request, long signal)
{
    int status;
    CHECK(ptrace(request, child, 0, signal) == 0 && waitpid(child, &status, 0) == child);
    return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* A step makes an exclusive store fail, and its loop would never end. Nothing else writes there. */
static UNSEEN void pass_exclusive_store(struct user_regs_struct *at)
{
    uint32_t instruction = (uint32_t)ptrace(PTRACE_PEEKTEXT, child, at->pc, 0);
    if ((instruction & 0x3fe07c00) != 0x08007c00)
        return;
    unsigned source = instruction & 31, base = instruction >> 5 & 31, status = instruction >> 16 & 31;
    uint64_t value = source == ZERO_REGISTER ? 0 : at->regs[source];
    size_t size = (size_t)1 << (instruction >> 30);
    struct iovec to = {(void *)(base == ZERO_REGISTER ? at->sp : at->regs[base]), size};
    CHECK(process_vm_writev(child, &(struct iovec){&value, size}, 1, &to, 1, 0) == (ssize_t)size);
    at->regs[status] = 0;
    at->pc += sizeof instruction;
    CHECK(ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &(struct iovec){at, sizeof *at}) == 0);
}

static UNSEEN bool takes_signal(void)
{
    uint64_t blocked;
    CHECK(ptrace(PTRACE_GETSIGMASK, child, sizeof blocked, &blocked) == 0);
    return !(blocked >> (SIGPROF - 1) & 1);
}

static UNSEEN int compare(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static UNSEEN void interrupt(const struct user_regs_struct *at, const Dl_info *module)
{
    for (int stop = resume(PTRACE_SYSCALL, SIGPROF); stop == SIGTRAP; stop = resume(PTRACE_SYSCALL, 0))
        if (registers().pc == at->pc && registers().sp == at->sp)
            return;
    printf("no way to main from %s+%#llx\n", module->dli_fname, at->pc - (uintptr_t)module->dli_fbase);
    exit(1);
}

/* Returns whether the address is a new one of libtrace's. */
static UNSEEN bool visit(const struct user_regs_struct *at)
{
    static void *visited;
    if (tfind((void *)at->pc, &visited, compare) || !takes_signal())
        return false;
    CHECK(tsearch((void *)at->pc, &visited, compare));
    Dl_info module;
    if (!dladdr((void *)at->pc, &module))
        module = (Dl_info){.dli_fname = "a stub"};
    else if (!strstr(module.dli_fname, "libtrace.so"))
        return false;
    interrupt(at, &module);
    return true;
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    /* An emulator is slow to wake another processor. */
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK((child = fork()) >= 0);
    if (!child) {
        be_traced(strtoul(arguments[1], NULL, 10));
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child && ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_EXITKILL) == 0);
    int stop, addresses = 0;
    for (int steps = 0; (stop = resume(PTRACE_SINGLESTEP, 0)) == SIGTRAP; steps++) {
        CHECK(steps < MOST_STEPS);
        struct user_regs_struct at = registers();
        pass_exclusive_store(&at);
        addresses += visit(&at);
    }
    CHECK(stop == SIGSTOP && resume(PTRACE_CONT, 0) == 0);
    printf("%d\n", addresses);
    return 0;
}
