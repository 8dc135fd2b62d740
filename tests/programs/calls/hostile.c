/* Names that would break a careless output: of a function, a file, a thread, a mark and a payload. */
#include <pthread.h>

#include <libtrace/api.h>

#include "calls/calls.h"

#define HOSTILE "</script>\"';#&\\\n\033[31m\xff"

static void *volatile kept;

/* The test renames this one in the symbol table. */
KEEP void renamed(void);
KEEP void renamed(void)
{
    kept = malloc(5000);
    libtrace_event(HOSTILE "\0after", sizeof HOSTILE + 5);
    NO_TAIL_CALL();
}

int main(void)
{
    pthread_setname_np(pthread_self(), "\"\n\033[2J\xff;");
    libtrace_mark(HOSTILE);
    renamed();
    NO_TAIL_CALL();
    return 0;
}
