/* A C++ exception passes through several frames, runs their destructors, skips a
   handler of the wrong type and is caught. */
/* expect exit=0 */
#include "case.h"

struct Failure {
    int code;
};

static volatile int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed = destroyed + 1; /* expect count=20 */
    }
};

extern "C" KEEP void thrower(int n) /* expect function=thrower calls=10 aborted=4 */
{
    if (n % 3 == 0) {
        sink = -1; /* expect count=4 */
        throw Failure{n};
    }
    sink = n; /* expect count=6 */
}

extern "C" KEEP void guarded(int n) /* expect function=guarded calls=10 aborted=4 */
{
    Guard guard;
    thrower(n);
    sink = n; /* expect count=6 */
}

extern "C" KEEP void wrong_handler(int n) /* expect function=wrong_handler calls=10 aborted=4 */
{
    Guard guard;
    try {
        guarded(n);
    } catch (const char *) {
        sink = -2; /* expect count=0 */
    }
}

extern "C" KEEP int catcher(int n) /* expect function=catcher calls=10 */
{
    try {
        wrong_handler(n);
        sink = n; /* expect count=6 */
    } catch (const Failure &failure) {
        sink = failure.code; /* expect count=4 */
        return failure.code;
    }
    return 100;
}

int main()
{
    int total = 0;
    for (int n = 0; n < 10; n++)
        total += catcher(n);
    printf("total %d, destroyed %d\n", total, destroyed);
    CHECK(total == 618 && destroyed == 20);
    return 0;
}
