/* Variables of every linkage, which a symbol table lists in no order of address. The nth holds 100 + n bytes.
 * One line loses a block and frees another, and a second line frees all of its own. */
#include <stdlib.h>

#include "../../acceptance/leaks/scrub.h"

void *volatile sessions, *volatile routes, *volatile users = "";
static void *volatile cache, *volatile queue = "";
_Thread_local void *volatile scratch;
static _Thread_local void *volatile context;

static void fill(void)
{
    sessions = calloc(1, 100);
    routes = calloc(1, 101);
    users = calloc(1, 102);
    cache = calloc(1, 103);
    queue = calloc(1, 104);
    scratch = calloc(1, 105);
    context = calloc(1, 106);
}

static void lose_one(void)
{
    for (int i = 0; i < 2; i++) {
        void *volatile request = calloc(1, 32), *volatile copy;
        copy = calloc(1, 64);
        free(copy);
        if (i == 0)
            free(request); /* sibling */
    }
}

int main(void)
{
    fill();
    lose_one();
    scrub();
    return 0;
}
