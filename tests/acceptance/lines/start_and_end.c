/* Indirect functions, clones, constructors, destructors and exit from deep inside. */
/* expect exit=3 */
#include "case.h"

static KEEP int chosen(int x) /* expect function=chosen calls=7 */
{
    sink = x; /* expect count=7 */
    return x;
}

static int (*resolve(void))(int)
{
    return chosen;
}

int picked(int) __attribute__((ifunc("resolve")));

static KEEP void earliest(void) /* expect function=earliest calls=1 */
{
    sink = 1; /* expect count=1 */
}
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = earliest;

__attribute__((constructor(101))) static KEEP void before(void) /* expect function=before calls=1 */
{
    sink = picked(1); /* expect count=1 */
}

__attribute__((destructor)) static KEEP void after(void) /* expect function=after calls=1 */
{
    sink = picked(2); /* expect count=1 */
}

static KEEP void handler(void) /* expect function=handler calls=1 */
{
    sink = 3; /* expect count=1 */
}

static KEEP _Noreturn void leave(int status) /* expect function=leave calls=1 aborted=1 */
{
    exit(status); /* expect count=1 */
}

static KEEP void deep(int n) /* expect function=deep calls=5 aborted=5 */
{
    sink = picked(n); /* expect count=5 */
    if (n == 4)
        leave(3);
    if (n < 9)
        deep(n + 1);
    sink = 4; /* expect count=0 */
}

int main(void) /* expect function=main calls=1 aborted=1 */
{
    atexit(handler);
    deep(0);
    sink = 5; /* expect count=0 */
}
