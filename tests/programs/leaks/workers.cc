// Four workers each hold 30 blocks of one line by one path, from three callers, and lose one in a callback.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

#include "../../acceptance/leaks/scrub.h"

static void **table;
static int used;

static void remember()
{
    for (int i = 0; i < 10; i++)
        table[used++] = calloc(1, 64);
}

static void lose()
{
    void *volatile block = calloc(1, 32);
    (void)block;
}

static void work()
{
    table = static_cast<void **>(calloc(30, sizeof *table));
    remember();
    remember();
    remember();
    std::function<void()>{lose}();
}

int main()
{
    for (int worker = 0; worker < 4; worker++) {
        if (fork() == 0) {
            work();
            scrub();
            return 0;
        }
        wait(nullptr);
    }
}
