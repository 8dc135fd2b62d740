/* What compilers make of switches, labels, cold paths and tail calls, for building in many ways. */
#include "common.h"

static __thread long own_total;

static KEEP __attribute__((cold)) void complain(long value) /* called 10 */
{
    sink = -value;
}

static KEEP long twice(long value) /* called 140 */
{
    own_total += value; /* runs 140 */
    return 2 * value;
}

static long (*volatile chosen)(long) = twice;

static KEEP long choose(long value) /* called 100 */
{
    switch (value % 10) {
    case 0:
        complain(value); /* runs 10 */
        break;
    case 1:
        sink = 11; /* runs 10 */
        __attribute__((fallthrough));
    case 2:
        sink = value + 12; /* runs 20 */
        break;
    case 3:
        return twice(value);
    case 4:
        sink = twice(value) + 14; /* runs 10 */
        break;
    case 5:
    case 6:
        return chosen(value);
    case 7:
        sink = value * 17; /* runs 10 */
        break;
    case 8:
    case 9:
        break;
    default:
        __builtin_unreachable();
    }
    return 0;
}

/* One indirect jump stays in the function, and the other leaves it. */
static KEEP long interpret(const unsigned char *code, long value) /* called 100 */
{
    static const void *const steps[] = {&&add, &&leave, &&never};
    goto *steps[*code++];
add:
    sink = value += 3; /* runs 200 */
    goto *steps[*code++];
never:
    sink = 99; /* runs 0 */
    goto *steps[*code++];
leave:
    return chosen(value);
}

int main(void)
{
    static const unsigned char code[] = {0, 0, 1};
    long total = 0;
    for (long i = 0; i < 100; i++)
        total += choose(i) + interpret(code, i);
    printf("%ld %ld\n", total, own_total);
    return 0;
}
