/* Calls that never return: `endings longjmp|exception|thread_exit|cancel|exit|exec|crash`. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "calls/calls.h"

static const char *how;
static jmp_buf recovery;

#define IS(word) (strcmp(how, word) == 0)

extern "C" {

KEEP void earlier(void)
{
    sink++;
}

KEEP void inner(void)
{
    earlier();
    if (IS("longjmp"))
        longjmp(recovery, 1);
    if (IS("exception"))
        throw 1;
    if (IS("thread_exit"))
        pthread_exit(nullptr);
    if (IS("cancel") && pthread_cancel(pthread_self()) == 0)
        pause();
    if (IS("exit"))
        exit(0);
    if (IS("exec"))
        execl("/bin/true", "true", nullptr);
    raise(SIGSEGV);
    NO_TAIL_CALL();
}

KEEP void outer(void)
{
    inner();
    NO_TAIL_CALL();
}

/* Its frame is larger than those of the calls that were left. */
KEEP void afterwards(void)
{
    volatile char room[512];
    room[0] = 1;
    sink += room[0];
}

KEEP void *attempt(void *)
{
    try {
        if (setjmp(recovery) == 0)
            outer();
    } catch (int) {
        sink++;
    }
    afterwards();
    NO_TAIL_CALL();
    return nullptr;
}
}

int main(int argc, char **argv)
{
    how = argv[argc - 1];
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, attempt, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
    return 0;
}
