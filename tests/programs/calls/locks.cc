// The main thread waits for each sort of lock, while a thread that is named for the scene holds it in `hold`.
// With an argument, the process is killed in the middle of the first wait.
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

#include "calls/calls.h"

// As in a program that was linked before glibc 2.34.
__asm__(".symver pthread_rwlock_rdlock, pthread_rwlock_rdlock@GLIBC_2.2.5");

std::mutex plain, with_condition, uncontended;
std::shared_mutex written, being_read;
std::timed_mutex timed;
std::recursive_mutex recursive;

static std::condition_variable condition;
static std::atomic<bool> is_held, is_done;
static bool kills;

// The kernel says which word a thread sleeps on.
template <typename Lock> static void await_waiter(Lock &lock)
{
    for (;; usleep(1000)) {
        long number = 0;
        uintptr_t word = 0;
        std::ifstream("/proc/self/task/" + std::to_string(getpid()) + "/syscall") >> number >> std::hex >>
            word;
        if (number == SYS_futex && word - reinterpret_cast<uintptr_t>(&lock) < sizeof lock)
            return;
    }
}

extern "C" KEEP void hold()
{
    if (kills)
        raise(SIGKILL);
    usleep(20000);
    NO_TAIL_CALL();
}

template <typename Lock> static void keep_from_waiter(Lock &lock)
{
    is_held = true;
    await_waiter(lock);
    hold();
}

template <typename Holder, typename Waiter>
static void contend(const char *name, Holder holder, Waiter waiter)
{
    is_held = is_done = false;
    std::thread thread([=] {
        pthread_setname_np(pthread_self(), name);
        holder();
        NO_TAIL_CALL();
    });
    while (!is_held)
        usleep(1000);
    waiter();
    is_done = true;
    condition.notify_all();
    thread.join();
}

#define SCENE(name) extern "C" KEEP void name()

SCENE(holds_plain)
{
    std::lock_guard guard(plain);
    keep_from_waiter(plain);
}

SCENE(writes)
{
    std::lock_guard guard(written);
    keep_from_waiter(written);
}

SCENE(reads)
{
    std::shared_lock guard(being_read);
    keep_from_waiter(being_read);
}

// It lets go inside libstdc++, and never calls unlock while the other waits.
SCENE(lets_go_by_waiting)
{
    std::unique_lock guard(with_condition);
    keep_from_waiter(with_condition);
    while (!is_done)
        condition.wait_for(guard, std::chrono::milliseconds(5));
}

SCENE(outlasts)
{
    std::lock_guard guard(timed);
    for (is_held = true; !is_done;)
        usleep(1000);
}

SCENE(never_waits)
{
    for (int i = 0; i < 1000; i++) {
        std::lock_guard guard(uncontended);
        std::lock_guard once(recursive), twice(recursive);
    }
}

int main(int argc, char **)
{
    kills = argc > 1;
    never_waits();
    contend("plain", holds_plain, [] { std::lock_guard guard(plain); });
    contend("writer", writes, [] { std::shared_lock guard(written); });
    contend("reader", reads, [] { std::lock_guard guard(being_read); });
    contend("condition", lets_go_by_waiting, [] { std::lock_guard guard(with_condition); });
    contend("outlaster", outlasts, [] { REQUIRE(!timed.try_lock_for(std::chrono::milliseconds(30))); });
    return 0;
}
