/* Allocates under frames that are hard to unwind. Each scenario has its own size, by which tests find it, and
 * repeats often enough for every cache to be used. */
#include <alloca.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "process/scenario.h"

#define FRAME __attribute__((noinline, noipa))

enum { ROUNDS = 6000, STACK_SIZE = 64 << 10, DEPTH = 30000 };

typedef void callback(void);

/* Each calls its argument. The first two have rules that only libunwind reads; the others lie. */
void based_on_rbx(callback *function);
void by_expression(callback *function);
void without_rules(callback *function, uintptr_t frame_pointer);
void with_wrong_rule(callback *function, uintptr_t frame_pointer);

__asm__(".macro function name\n .text\n .globl \\name\n .type \\name, @function\n \\name:\n .endm\n"

        "function based_on_rbx\n .cfi_startproc\n push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset rbx, -16\n"
        "mov %rsp, %rbx\n .cfi_def_cfa_register rbx\n and $-256, %rsp\n call *%rdi\n mov %rbx, %rsp\n"
        "pop %rbx\n ret\n .cfi_endproc\n .size based_on_rbx, . - based_on_rbx\n"

        /* The CFA is stored at the top of the stack, as in OpenSSL. */
        "function by_expression\n .cfi_startproc\n mov %rsp, %rax\n and $-64, %rsp\n push %rax\n push %rax\n"
        ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n call *%rdi\n pop %rsp\n ret\n .cfi_endproc\n"
        ".size by_expression, . - by_expression\n"

        "function without_rules\n push %rbp\n mov %rsi, %rbp\n call *%rdi\n pop %rbp\n ret\n"
        ".size without_rules, . - without_rules\n"

        "function with_wrong_rule\n .cfi_startproc\n push %rbp\n mov %rsi, %rbp\n .cfi_def_cfa rbp, 16\n"
        "call *%rdi\n pop %rbp\n ret\n .cfi_endproc\n .size with_wrong_rule, . - with_wrong_rule\n");

static volatile size_t size;

FRAME static void leaf(void)
{
    free(malloc(size));
}

FRAME static void realigned(size_t extra)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *volatile more = alloca(extra);
    aligned[0] = more[0] = 1;
    leaf();
    CHECK(aligned[0] == more[0]);
}

FRAME static void huge(void)
{
    volatile char frame[5 << 20];
    frame[0] = 1;
    leaf();
    CHECK(frame[0]);
}

FRAME static void rare_rules(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        size = 1001;
        realigned(16 + i % 7 * 64);
        if (i % 100)
            continue;
        size = 1002;
        based_on_rbx(leaf);
        size = 1003;
        by_expression(leaf);
        size = 1004;
        huge();
    }
}

FRAME static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
}

FRAME static void deep(void)
{
    size = 1005;
    recurse(DEPTH);
    recurse(DEPTH);
}

FRAME static void probes_forbidden(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof code / sizeof *code, code}) == 0);
    deep();
}

FRAME static void inner_handler(int number)
{
    (void)number;
    leaf();
}

FRAME static void outer_handler(int number)
{
    (void)number;
    raise(SIGUSR2);
}

FRAME static void handlers(void)
{
    static char alternate[STACK_SIZE];
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = outer_handler}, NULL) == 0);
    CHECK(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    size = 1006;
    for (int i = 0; i < ROUNDS; i++)
        raise(SIGUSR1);
}

/* The page above the stack is returned, and can be read. */
static char *run_as_coroutine(callback *function)
{
    static ucontext_t caller, coroutine;
    static char *stack;
    if (!stack)
        stack = mmap(NULL, STACK_SIZE + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, function, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
    return stack + STACK_SIZE;
}

FRAME static void coroutine_body(void)
{
    leaf();
}

FRAME static void *alternate_with_coroutine(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        size = 1007;
        run_as_coroutine(coroutine_body);
        size = 1008;
        leaf();
    }
    return unused;
}

FRAME static void coroutines(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, alternate_with_coroutine, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
}

static char *above_stack;

FRAME static void lie(void)
{
    uintptr_t circle[2] = {(uintptr_t)circle, (uintptr_t)lie + 9};
    const uintptr_t frame_pointers[] = {0,
                                        8,
                                        (uintptr_t)circle,
                                        (uintptr_t)circle + 1,
                                        (uintptr_t)circle + (9 << 20),
                                        UINTPTR_MAX - 7,
                                        (uintptr_t)1 << 60,
                                        (uintptr_t)above_stack};
    for (size_t i = 0; i < sizeof frame_pointers / sizeof *frame_pointers; i++) {
        without_rules(leaf, frame_pointers[i]);
        with_wrong_rule(leaf, frame_pointers[i]);
    }
}

FRAME static void lie_once(void)
{
    with_wrong_rule(leaf, (uintptr_t)above_stack);
}

FRAME static void bad_frames(void)
{
    size = 1009;
    above_stack = run_as_coroutine(lie);
    for (int i = 0; i < 200; i++)
        lie();
    run_as_coroutine(lie_once);
    CHECK(mprotect(above_stack, 4096, PROT_NONE) == 0);
    run_as_coroutine(lie_once);
    run_as_coroutine(lie);
}

FRAME static void generated_code(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED && memcpy(page, code, sizeof code) &&
          mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
    size = 1010;
    for (int i = 0; i < ROUNDS; i++)
        ((void (*)(callback *))page)(leaf);
}

/* With no arguments a function has the same frame under either caller, and only the return address differs.
 */
FRAME static void left(void)
{
    recurse(20);
}

FRAME static void right(void)
{
    recurse(20);
}

FRAME static void twins(void)
{
    size = 1011;
    for (unsigned i = 0, random = 1; i < 2 * ROUNDS; i++, random = random * 1103515245 + 12345) {
        (random >> 16 & 1 ? left : right)();
        (random >> 16 & 1 ? right : left)();
    }
}

void flip_trap_flag(void);

__asm__(
    "function flip_trap_flag\n .cfi_startproc\n pushf\n .cfi_def_cfa_offset 16\n xorq $0x100, (%rsp)\n popf\n"
    ".cfi_def_cfa_offset 8\n ret\n .cfi_endproc\n .size flip_trap_flag, . - flip_trap_flag\n");

static volatile int steps;

FRAME static void on_step(int number)
{
    (void)number;
    steps++;
    leaf();
}

FRAME static int stepped_through(size_t extra)
{
    _Alignas(128) char text[128];
    volatile char *volatile more = alloca(extra);
    struct timespec now;
    more[0] = (char)clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return snprintf(text, sizeof text, "%zu", extra) + more[0];
}

/* The trap flag interrupts every instruction: of prologues, the PLT, the lazy binder and the vDSO too. */
FRAME static void every_instruction(void)
{
    size = 1012;
    CHECK(signal(SIGTRAP, on_step) != SIG_ERR);
    flip_trap_flag();
    int length = stepped_through(100);
    flip_trap_flag();
    CHECK(length == 3 && steps > 500);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        SCENARIO(rare_rules),       SCENARIO(deep),           SCENARIO(handlers), SCENARIO(coroutines),
        SCENARIO(bad_frames),       SCENARIO(generated_code), SCENARIO(twins),    SCENARIO(probes_forbidden),
        SCENARIO(every_instruction)};
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (count == 2 && strcmp(arguments[1], scenarios[i].name) == 0)
            scenarios[i].run();
    printf("next descriptor %d\n", dup(0));
    return 0;
}
