/* Unlikely paths, which gcc moves to parts of their own, with and without a frame. */
/* expect exit=0 */
#include "case.h"

__attribute__((cold)) static KEEP long rare(long x) /* expect function=rare calls=40 */
{
    sink = x; /* expect count=40 */
    return x;
}

static KEEP long framed(long x) /* expect function=framed calls=100 */
{
    if (x % 10 == 0) {
        x += rare(x); /* expect count=10 */
        sink = x;     /* expect count=10 */
    }
    sink = x; /* expect count=100 */
    return x;
}

static KEEP long frameless(long x) /* expect function=frameless calls=100 */
{
    if (x % 10 == 1)
        return rare(x + 1); /* expect count=10 */
    return x;               /* expect count=90 */
}

__attribute__((cold)) static KEEP long only_jumped_to(long x) /* expect function=only_jumped_to calls=10 */
{
    sink = x; /* expect count=10 */
    return x;
}

static KEEP long jumper(long x) /* expect function=jumper calls=100 */
{
    if (x % 10 == 2)
        return only_jumped_to(x);
    return x;
}

static long later(long x);
static KEEP long earlier(long x) /* expect function=earlier calls=100 */
{
    if (x & 1)
        return later(x);
    return x;
}

static KEEP long later(long x) /* expect function=later calls=50 */
{
    sink = x; /* expect count=50 */
    return x;
}

static KEEP long next_one(long x);
static KEEP long with_locals(long x) /* expect function=with_locals calls=100 */
{
    volatile long local[4] = {x, 1, 2, 3};
    return next_one(local[x & 3]);
}

static KEEP long next_one(long x) /* expect function=next_one calls=100 */
{
    sink = x; /* expect count=100 */
    return x;
}

static KEEP long cases(long x) /* expect function=cases calls=100 */
{
    switch (x % 10) {
    case 0:
        sink = 5; /* expect count=10 */
        break;
    case 1:
        sink = rare(x) + 1; /* expect count=10 */
        break;
    case 2:
        sink = x * 3; /* expect count=10 */
        break;
    case 3:
        return rare(3); /* expect count=10 */
    case 4:
        sink = x ^ 9; /* expect count=10 */
        break;
    case 5:
        sink = x + 11; /* expect count=10 */
        break;
    case -1:
        abort(); /* expect count=0 */
    }
    return x;
}

int main(void)
{
    long total = 0;
    for (long i = 0; i < 100; i++)
        total += framed(i) + frameless(i) + jumper(i) + earlier(i) + cases(i) + with_locals(i);
    printf("%ld\n", total);
}
