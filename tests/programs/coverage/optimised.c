/* Paths that an optimiser merges or duplicates. The markers are those of braces.cc. */
#include <stdio.h>

#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

struct state {
    const char *why;
    int mode;
};

/* The error path's last statements leave no code of their own, and end where the good path joins. */
OPAQUE void step(struct state *state, const unsigned char *next)
{
    for (;; next++) {
        if (*next == 0)
            continue;
        else if (*next & 32) {
            state->mode = 1; /* ran */
            break;           /* ran */
        } else {
            state->why = "corrupt"; /* idle */
            state->mode = 2;        /* idle */
            break;                  /* idle */
        }
    }
}

OPAQUE long get(int number, int *is_good)
{
    *is_good = number >= 0;
    return number;
}

OPAQUE void complain(int number)
{
    printf("bad %d\n", number); /* is 0 */
}

/* The cold path gets a return of its own, and only that one keeps its line. */
OPAQUE long checked(int number)
{
    int is_good;
    long value = get(number, &is_good); /* is 1000 */
    if (__builtin_expect(!is_good, 0))
        complain(number); /* is 0 */
    return value;         /* ran */
}

volatile long sink;

OPAQUE void short_circuit(int number)
{
    int is_good;
    /* clang-format off */
    if (get(number, &is_good) < 0
        && get(-number, &is_good) > 1) /* its operand never runs */
        complain(number);
    /* clang-format on */
}

int main(int count, char **arguments)
{
    (void)arguments;
    struct state state = {0};
    step(&state, (const unsigned char *)"\0 ");
    for (int i = 0; i < 1000; i++)
        sink = checked(i + count - 1);
    short_circuit(count);
    return state.why != NULL;
}
