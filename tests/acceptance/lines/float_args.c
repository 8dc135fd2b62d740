/* Arguments and results in every kind of register (vectors, x87, pairs, varargs) and on
   the stack must survive whatever runs at a function's entry and exit. */
/* expect exit=0 */
#include <complex.h>
#include <stdarg.h>

#include "case.h"
#include "wide_vectors.h"

struct point {
    double x, y;
}; /* returned in xmm0 and xmm1 */
struct range {
    long first, last;
}; /* returned in rax and rdx */
struct block {
    double values[5];
}; /* passed and returned in memory */

static KEEP double weigh(double a, double b, double c, double d, double e, double f, double g, double h,
                         double i)
{
    sink = 1; /* expect count=10 */
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

static KEEP long double halve(long double x) /* expect function=halve calls=10 */
{
    sink = 2; /* expect count=10 */
    return x / 2;
}

static KEEP long double complex join(long double re) /* expect function=join calls=10 */
{
    EFFECT();
    return __builtin_complex(re, re + 1);
}

static KEEP struct point mirror(struct point p) /* expect function=mirror calls=10 */
{
    EFFECT();
    return (struct point){p.y, p.x};
}

static KEEP struct range widen(struct range r, long by) /* expect function=widen calls=10 */
{
    EFFECT();
    return (struct range){r.first - by, r.last + by};
}

static KEEP struct block scale(struct block b, float by) /* expect function=scale calls=10 */
{
    EFFECT();
    for (int i = 0; i < 5; i++)
        b.values[i] *= by;
    return b;
}

static KEEP double dot(int pairs, ...) /* expect function=dot calls=10 */
{
    va_list list;
    double total = 0;
    va_start(list, pairs);
    while (pairs--) {
        long weight = va_arg(list, long);
        sink = weight; /* expect count=60 */
        total += weight * va_arg(list, double);
    }
    va_end(list);
    return total;
}

/* These functions carry no expectations: they run only where the processor allows. */
static KEEP WIDE wide_vector subtract(wide_vector a, wide_vector b)
{
    EFFECT();
    return a - b;
}

static KEEP WIDE void check_wide(float x)
{
    wide_vector b = {WIDE_COUNTING}, a = b + b;
    wide_vector difference = subtract(a + x, b - x);
    for (int i = 0; i < WIDE_LANES; i++)
        CHECK(difference[i] == i + 1 + 2 * x);
}

int main(void)
{
    for (volatile int round = 0; round < 10; round++) {
        int n = round;
        double x = n + 0.5;
        CHECK(weigh(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8) == 45 * x + 240);
        CHECK(halve(n + 0x1p-58L) == n / 2.0L + 0x1p-59L);
        long double complex z = join(x);
        CHECK(__real__ z == x && __imag__ z == x + 1);
        struct point p = mirror((struct point){x, -x});
        CHECK(p.x == -x && p.y == x);
        struct range r = widen((struct range){n, 100}, n + 1);
        CHECK(r.first == -1 && r.last == 101 + n);
        struct block b = scale((struct block){{1, 2, 3, 4, x}}, x);
        CHECK(b.values[0] == x && b.values[4] == x * x);
        CHECK(dot(6, 1L, x, 2L, 1.5, 3L, 2.5, 4L, 3.5, 5L, 4.5, 6L, 5.5) == x + 80);
        if (has_wide_vectors())
            check_wide(x);
    }
    puts("all values intact");
    return 0;
}
