/* Calls with every kind of parameter; test_arguments.py has the values. No constant is known to the compiler,
 * unless it is meant to be. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define USE(value) (sink = (double)(value))

enum mode { BACK = -1, READ, WRITE };
struct point {
    int x, y;
};
struct mixed {
    double weight;
    short id;
};
struct floats {
    float a[3];
};
struct large {
    long a, b, c;
};
struct bits {
    unsigned low : 3;
    int high : 5;
};
struct __attribute__((packed)) packed {
    char tag;
    int number;
};
union either {
    long number;
    double real;
};

static volatile double sink;
static volatile int one = 1;

APART long integers(signed char a, unsigned short b, int c, uint64_t d, bool e, char f, int g, long h)
{
    return USE(a), USE(b), USE(c), USE(d), USE(e), USE(f), USE(g), USE(h), h - 1;
}

APART float reals(float a, int b, double c, long double d, int e)
{
    return USE(a), USE(b), USE(c), USE(d), USE(e), a * 2;
}

APART enum mode modes(enum mode a, enum mode b, void *p)
{
    return USE(a), USE(b), USE((uintptr_t)p), WRITE * one;
}

APART struct mixed small(struct point p, struct mixed m, struct floats f, int last)
{
    USE(p.x), USE(p.y), USE(m.weight), USE(m.id), USE(f.a[0]), USE(f.a[1]), USE(f.a[2]), USE(last);
    return (struct mixed){m.weight * 2, (short)last};
}

APART struct large big(int first, struct large l, int last)
{
    return USE(first), USE(l.a), USE(l.b), USE(l.c), (struct large){l.c, first, last};
}

APART void odd(struct bits b, struct packed p, union either u, int last)
{
    USE(b.low), USE(b.high), USE(p.tag), USE(p.number), USE(u.number), USE(last);
}

/* Two registers are needed for `pair`, and one is left, which `last` takes. */
struct pair {
    long a, b;
};

APART void crowded(int a, int b, int c, int d, int e, struct pair pair, int last)
{
    USE(a), USE(b), USE(c), USE(d), USE(e), USE(pair.a), USE(pair.b), USE(last);
}

APART int variadic(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    int first = va_arg(rest, int);
    va_end(rest);
    return first + count;
}

APART int assigned(int a, int b, int c)
{
    a++;
    c = b;
    return USE(b), USE(c), a;
}

APART int ignoring(int unused, int used)
{
    (void)unused;
    return USE(used), used;
}

APART __attribute__((ms_abi)) int foreign(int a, int b, int c)
{
    return USE(a), USE(b), USE(c), a;
}

static APART void touch(int *number)
{
    *number += one;
}

/* These three are what optimisers rebuild. */
static APART int dead(int unused, int used, int spilled)
{
    (void)unused;
    touch(&spilled);
    return USE(used), USE(spilled), used + 1;
}

static APART int promoted(const struct point *p, struct large l, int last)
{
    return USE(p->y), USE(l.b), USE(last), last;
}

static APART int constant(int fixed, int varying)
{
    for (int i = 0; i < fixed; i++)
        USE(varying);
    return 77;
}

APART int callee(int a)
{
    return USE(a), a * 3;
}

APART int tail(int a)
{
    return callee(a + 1);
}

int main(void)
{
    USE(integers((signed char)(-5 * one), (unsigned short)(65535 * one), -7 * one, UINT64_MAX * (uint64_t)one,
                 one, (char)('x' * one), -9 * one, (1L << 40) * one));
    USE(reals(0.1f * (float)one, 2 * one, -1e100 * one, 2.5L * one, 3 * one));
    USE(modes(BACK * one, 7 * one, (void *)(uintptr_t)(0x1234 * one)));
    USE(small((struct point){one, -2 * one}, (struct mixed){0.5 * one, (short)(3 * one)},
              (struct floats){{(float)one, 2.0f * (float)one, 3.5f * (float)one}}, 4 * one)
            .id);
    USE(big(5 * one, (struct large){6 * one, 7 * one, 8 * one}, 9 * one).a);
    odd((struct bits){5 * one, -3 * one}, (struct packed){(char)one, 70000 * one}, (union either){one},
        11 * one);
    crowded(one, 2 * one, 3 * one, 4 * one, 5 * one, (struct pair){6 * one, 7 * one}, 8 * one);
    USE(variadic(2 * one, 30, 1.5));
    USE(assigned(10 * one, 20 * one, 30 * one));
    USE(ignoring(41 * one, 42 * one));
    USE(foreign(51 * one, 52 * one, 53 * one));
    dead(61 * one, 62 * one, 63 * one);
    promoted(&(struct point){one, 2 * one}, (struct large){71 * one, 72 * one, 73 * one}, 74 * one);
    USE(constant(3, 81 * one));
    USE(tail(90 * one));
    printf("%g\n", sink);
    return 0;
}
