/* The only thread spends its time in a leaf function whose state is in the widest vector registers,
 * the scratch registers and the carry flag. Every run must give the same result. */
/* expect exit=0 */
#include "rounds.h"

#include "mix.h"

enum { STEPS = 1000000 };

static struct digest wanted;

static void compute(void)
{
    struct digest found;
    errno = ERANGE;
    mix(STEPS, &found);
    CHECK(errno == ERANGE && memcmp(&found, &wanted, sizeof found) == 0);
}

static void round_of_work(void)
{
    for (int i = 0; i < 400; i++) {
        void *tile = aligned_alloc(32, 256); /* expect allocs=400 bytes=102400 live=1024 */
        CHECK(tile);
        if (i % 100 != 0)
            free(tile);
    }
}

int main(void)
{
    if (can_mix())
        mix(STEPS, &wanted);
    begin();
    serve(round_of_work, can_mix() ? compute : NULL);
    finish(1, "every result was the same\n");
    return 0;
}
