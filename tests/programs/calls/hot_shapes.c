/* Functions that are called often enough to become untimed, in shapes that are hard for slots. */
#include <libtrace/api.h>
#include <ucontext.h>

#include "calls.h"

enum { ROUNDS = 30000, RARELY = 7001, STACK_SIZE = 1 << 16 };

/* Gives its answer in the carry flag, and its caller relies on it to keep %rax. */
__asm__(".text\n"
        ".type is_odd, @function\n"
        "is_odd: .cfi_startproc\n"
        "    nopl 0(%rax, %rax)\n"
        "    bt $0, %edi\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size is_odd, . - is_odd\n"
        ".type add_if_odd, @function\n"
        "add_if_odd: .cfi_startproc\n"
        "    mov %rsi, %rax\n"
        "    call is_odd\n"
        "    adc $0, %rax\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size add_if_odd, . - add_if_odd\n");

long add_if_odd(int number, long sum);

static ucontext_t outside, inside;

KEEP void link_0(int round)
{
    if (round % RARELY == 0)
        libtrace_event(&round, sizeof round);
    NO_TAIL_CALL();
}

/* More open calls than can be gathered at once. */
#define LINK(name, next)      \
    KEEP void name(int round) \
    {                         \
        next(round);          \
        NO_TAIL_CALL();       \
    }
#define FOUR_LINKS(name, next) \
    LINK(name##a, next) LINK(name##b, name##a) LINK(name##c, name##b) LINK(name, name##c)
#define SIXTEEN_LINKS(name, next) \
    FOUR_LINKS(name##w, next)     \
    FOUR_LINKS(name##x, name##w) FOUR_LINKS(name##y, name##x) FOUR_LINKS(name, name##y)

SIXTEEN_LINKS(link_16, link_0)
SIXTEEN_LINKS(link_32, link_16)

KEEP void recurse(int depth, int round)
{
    if (depth > 0)
        recurse(depth - 1, round);
    else
        link_0(round);
    NO_TAIL_CALL();
}

KEEP void with_large_frame(int round)
{
    volatile char large[20000];
    large[0] = 2;
    recurse(large[0], round);
    NO_TAIL_CALL();
}

KEEP void jump_on(int round)
{
    with_large_frame(round);
}

KEEP void may_yield(int round)
{
    if (round % RARELY == 0)
        REQUIRE(swapcontext(&inside, &outside) == 0);
    link_0(round + 1);
    NO_TAIL_CALL();
}

KEEP void coroutine(void)
{
    for (int round = 1; round < ROUNDS; round++)
        may_yield(round);
}

int main(void)
{
    static char stack[STACK_SIZE];
    long odd = 0;
    for (int round = 0; round < ROUNDS; round++) {
        odd = add_if_odd(round, odd);
        link_32(round);
        jump_on(round);
    }
    REQUIRE(odd == ROUNDS / 2 && getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    for (int turn = 0; turn <= ROUNDS / RARELY; turn++) {
        REQUIRE(swapcontext(&outside, &inside) == 0);
        link_32(1);
    }
    return 0;
}
