/* Functions with no room for a 5-byte jump when optimised: shorter than that and packed
   with no padding, or with a loop whose back edge targets their first bytes. */
/* expect exit=0 */
#include "case.h"

/* Clang ignores -falign-functions=1, but does not pad functions it optimises for size. */
#ifdef __clang__
#define TINY KEEP __attribute__((cold))
#else
#define TINY KEEP
#endif

struct node {
    struct node *next;
};

static TINY void nothing(void) /* expect function=nothing calls=10 */
{
    EFFECT();
}

static TINY int zero(void) /* expect function=zero calls=20 */
{
    EFFECT();
    return 0;
}

static TINY int unused(int x) /* expect function=unused calls=0 */
{
    return x; /* expect count=0 */
}

static TINY int successor(int x) /* expect function=successor calls=40 */
{
    EFFECT();
    return x + 1; /* expect count=40 */
}

static TINY int forward(int x) /* expect function=forward calls=10 */
{
    return successor(x);
}

/* The loop starts at byte 0: going round it is not a call. */
static KEEP void drain(volatile int *left) /* expect function=drain calls=10 */
{
    do {
        *left -= 1; /* expect count=70 */
    } while (*left);
}

/* The loop starts at byte 2. */
static KEEP int length(volatile struct node *node) /* expect function=length calls=10 */
{
    int steps = 0;
    do {
        node = node->next; /* expect count=30 */
        steps++;
    } while (node);
    return steps;
}

int main(void)
{
    int (*volatile pointer)(int) = successor;
    struct node third = {NULL}, second = {&third}, first = {&second};
    int total = 0;
    for (int i = 0; i < 10; i++) {
        volatile int left = 7;
        nothing();
        drain(&left);
        total += zero() + zero() + left;
        total += successor(i) + pointer(pointer(i)) + forward(i) + length(&first);
    }
    printf("total %d\n", total);
    CHECK(total == 205);
    return 0;
}
