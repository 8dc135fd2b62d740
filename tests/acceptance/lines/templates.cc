/* One source line, several pieces of machine code: a template instantiated twice, an
   inline function and lambdas. A line's count is the sum over all its copies. */
/* expect exit=0 */
#include "case.h"

template <typename T> KEEP T clamp_to(T value, T limit)
{
    sink = 1; /* expect count=14 */
    if (value > limit) {
        sink = sink + 1; /* expect count=3 */
        return limit;
    }
    if (value < 0) {
        puts("unreached"); /* expect count=0 */
    }
    return value;
}

inline int square(int x)
{
    sink = x;     /* expect count=14 */
    return x * x; /* expect count=14 */
}

template <typename Action> void repeat(int times, Action action)
{
    for (int i = 0; i < times; i++) {
        action(i);
        sink = i; /* expect count=14 */
    }
}

/* Only this instance of clamp_to ever reaches its limit. */
extern "C" KEEP int with_ints(int times) /* expect function=with_ints calls=1 */
{
    volatile int total = 0;
    repeat(times, [&](int i) {
        int value = clamp_to(square(i), 40);
        total = total + value; /* expect count=10 */
    });
    return total; /* expect count=1 */
}

extern "C" KEEP double with_doubles(int times) /* expect function=with_doubles calls=2 */
{
    volatile double total = 0;
    repeat(times, [&](int i) {
        double value = clamp_to(square(i) + 0.25, 40.0);
        total = total + value; /* expect count=4 */
    });
    return total; /* expect count=2 */
}

int main()
{
    int a = with_ints(10);
    double b = with_doubles(1) + with_doubles(3);
    printf("%d %.2f\n", a, b);
    CHECK(a == 211 && b == 6);
    return 0;
}
