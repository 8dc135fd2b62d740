/* Unwinding that starts in a signal handler, with the interrupted instruction in rewritten code. */
#include <pthread.h>
#include <signal.h>

#include "common.h"

static volatile int destroyed, spinning;

struct Guard {
    ~Guard()
    {
        destroyed = destroyed + 1;
    }
};

static void throw_fault(int number)
{
    throw number;
}

static KEEP long read_guarded(volatile long *pointer)
{
    Guard guard;
    return *pointer; // NOLINT(clang-analyzer-core.NullDereference): the fault is the point
}

static KEEP int catch_in_place(volatile long *pointer)
{
    try {
        sink = *pointer; // NOLINT(clang-analyzer-core.NullDereference): likewise
    } catch (int number) {
        return number; /* runs 5 */
    }
    return 0;
}

static KEEP void spin()
{
    for (;;)
        spinning = 1;
}

static void (*volatile endless)() = spin;

static void *run_until_cancelled(void *)
{
    Guard guard;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    endless();
    return nullptr;
}

int main()
{
    struct sigaction action = {};
    action.sa_handler = throw_fault;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    for (int i = 0; i < 5; i++) {
        CHECK(catch_in_place(nullptr) == SIGSEGV);
        try {
            read_guarded(nullptr);
        } catch (int number) {
            sink = number; /* runs 5 */
        }
    }
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, run_until_cancelled, nullptr) == 0);
    while (!spinning)
        continue;
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, nullptr) == 0);
    CHECK(destroyed == 6);
    return 0;
}
