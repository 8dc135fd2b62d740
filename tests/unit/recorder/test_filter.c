#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "recorder/os/os.h"
#include "recorder/os/seccomp_copies.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

enum { RANDOM_STEPS = 12, RANDOM_PROGRAMS = 200, ARGUMENTS_TRIED = 40 };

static struct sock_filter random_step(unsigned *seed)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND,
                                          BPF_XOR, BPF_LSH, BPF_RSH, BPF_DIV};
    static const uint16_t jumps[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t moves[] = {
        BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_ST,           BPF_STX, BPF_LD | BPF_MEM,
        BPF_LDX | BPF_MEM,  BPF_LDX | BPF_IMM,  BPF_ALU | BPF_NEG};
    unsigned choice = (unsigned)rand_r(seed), value = 1 + (unsigned)rand_r(seed) % 31;
    uint16_t source = choice & 4 ? BPF_X : BPF_K, operation = operations[choice / 8 % COUNT(operations)];
    if (choice % 4 == 0)
        return (struct sock_filter)BPF_JUMP(BPF_JMP | jumps[choice / 8 % COUNT(jumps)] | source, value, 0, 1);
    if (choice % 4 == 1)
        return (struct sock_filter)BPF_STMT(moves[choice / 8 % COUNT(moves)], 0);
    return (struct sock_filter)BPF_STMT(BPF_ALU | operation | (operation == BPF_DIV ? BPF_K : source), value);
}

/* In a child, as a filter is for good. Exits with the number of disagreements. */
static void compare_with_kernel(struct sock_filter *steps, size_t count)
{
    struct sock_fprog program = {(unsigned short)count, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        _exit(ARGUMENTS_TRIED + 1);
    int wrong = 0;
    for (long argument = 0; argument < ARGUMENTS_TRIED; argument++) {
        struct seccomp_data call = {.nr = SYS_getppid, .args = {argument}};
        wrong += bpf_allows(steps, count, &call) != (os_call(SYS_getppid, argument) != -EDOM);
    }
    _exit(wrong);
}

static void test_random_programs_agree_with_the_kernel(void **state)
{
    (void)state;
    static const struct sock_filter head[] = {LOAD(nr),
                                              BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
                                              RETURN(SECCOMP_RET_ALLOW), LOAD(args[0]), BPF_STMT(BPF_ST, 0)};
    static const struct sock_filter tail[] = {BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 2, 0, 1),
                                              RETURN(SECCOMP_RET_ALLOW), RETURN(SECCOMP_RET_ERRNO | EDOM)};
    unsigned seed = 1;
    for (int i = 0; i < RANDOM_PROGRAMS; i++) {
        struct sock_filter steps[COUNT(head) + RANDOM_STEPS + COUNT(tail)];
        for (size_t at = 0; at < COUNT(steps); at++)
            steps[at] = at < COUNT(head)                  ? head[at]
                        : at < COUNT(head) + RANDOM_STEPS ? random_step(&seed)
                                                          : tail[at - COUNT(head) - RANDOM_STEPS];
        pid_t child = fork();
        if (child == 0)
            compare_with_kernel(steps, COUNT(steps));
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

static void test_malformed_programs_allow_nothing(void **state)
{
    (void)state;
    const struct sock_filter programs[][2] = {
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, sizeof(struct seccomp_data)), RETURN(SECCOMP_RET_ALLOW)},
        {BPF_STMT(BPF_LD | BPF_MEM, BPF_MEMWORDS), RETURN(SECCOMP_RET_ALLOW)},
        {BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0), RETURN(SECCOMP_RET_ALLOW)},
        {BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), RETURN(SECCOMP_RET_ALLOW)},
        {LOAD(nr), LOAD(arch)}};
    for (size_t i = 0; i < COUNT(programs); i++)
        assert_false(bpf_allows(programs[i], 2, &(struct seccomp_data){0}));
}

static void test_filter_survives_the_environment(void **state)
{
    (void)state;
    const struct sock_filter steps[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
                                        RETURN(SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW)};
    char text[256];
    struct seccomp_filter *filter = seccomp_add(steps, COUNT(steps));
    seccomp_encode(text, seccomp_encoded_size());
    seccomp_set_obeyed(filter, false);
    assert_int_equal(os_call(SYS_getppid), getppid());
    seccomp_decode(text);
    assert_int_equal(os_call(SYS_getppid), -EPERM);
    assert_int_equal(os_call(SYS_getpid), getpid());
    seccomp_decode("not a filter");
    assert_int_equal(os_call(SYS_getpid), -EPERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_programs_agree_with_the_kernel),
                                       cmocka_unit_test(test_malformed_programs_allow_nothing),
                                       cmocka_unit_test(test_filter_survives_the_environment)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
