/* Tail calls out of switches and computed gotos, to the function itself, and into a table of functions. */
/* expect exit=0 */
#include "case.h"

static KEEP long one(long x) /* expect function=one calls=30 */
{
    sink = x; /* expect count=30 */
    return x;
}

static KEEP long two(long x) /* expect function=two calls=20 */
{
    sink = -x; /* expect count=20 */
    return x;
}

static long (*const table[])(long) = {one, two};
static long (*volatile pointer)(long) = one;

static KEEP long by_table(long x) /* expect function=by_table calls=20 */
{
    return table[x & 1](x); /* expect count=20 */
}

static KEEP long by_switch(long x) /* expect function=by_switch calls=60 */
{
    switch (x % 6) {
    case 0:
        return pointer(x); /* expect count=10 */
    case 1:
        return two(x); /* expect count=10 */
    case 2:
        sink = 7; /* expect count=10 */
        break;
    case 3:
        sink = x * 9; /* expect count=10 */
        return 3;
    case 4:
        sink = x + 2; /* expect count=10 */
        return 8;
    case 5:
        return x / 3;
    }
    return 0;
}

static KEEP long by_goto(long x) /* expect function=by_goto calls=20 */
{
    static void *const labels[] = {&&out, &&stay};
    goto *labels[x & 1];
out:
    return pointer(x); /* expect count=10 */
stay:
    return x; /* expect count=10 */
}

static long itself(long x);
static long (*volatile self)(long) = itself;

static KEEP long itself(long x) /* expect function=itself calls=11 */
{
    sink = x; /* expect count=11 */
    return x ? self(x - 1) : 0;
}

static KEEP void only_jump(void) /* expect function=only_jump calls=1 */
{
    self(10);
}

static KEEP long never(long x) /* expect function=never calls=0 */
{
    sink = x; /* expect count=0 */
    return x;
}

static KEEP long maybe(long x) /* expect function=maybe calls=20 */
{
    if (x > 100)
        return never(x); /* expect count=0 */
    if (x < -100)
        sink = 5; /* expect count=0 */
    return x;
}

static KEEP long second(long x);
static KEEP long first(long x) /* expect function=first calls=20 */
{
    if (__builtin_expect(x & 1, 0))
        return second(x);
    return x;
}

static KEEP long second(long x) /* expect function=second calls=10 */
{
    sink = x; /* expect count=10 */
    return 2;
}

static KEEP long cold_first(long x);
__attribute__((cold)) static KEEP long cold_second(long x) /* expect function=cold_second calls=10 */
{
    sink = x; /* expect count=10 */
    return 2;
}

static KEEP long cold_first(long x) /* expect function=cold_first calls=20 */
{
    return x & 1 ? cold_second(x) : x;
}

int main(void)
{
    long total = 0;
    for (long i = 0; i < 60; i++)
        total += by_switch(i);
    for (long i = 0; i < 20; i++)
        total += by_table(i) + by_goto(i) + maybe(i) + first(i) + cold_first(i);
    only_jump();
    printf("%ld\n", total);
}
