/* Sets itself up as its arguments say, prints 0, and then answers each order on its input with a number. Its
 * threads check what they compute, and end the process if one is wrong. */
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <mutex>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION extern "C" __attribute__((noipa))

extern "C" __attribute__((weak)) const char __executable_start[], etext[];

static void require(bool holds)
{
    if (!holds)
        _exit(99);
}

static int gate[2], arrivals[2];
static std::atomic<long> rounds;
static std::mutex shared_lock;

FUNCTION unsigned twist(unsigned value)
{
    return value * 2654435761u >> 3;
}

/* A jump table, calls close together, and short blocks. */
FUNCTION unsigned crunch(unsigned value)
{
    for (unsigned i = 0; i < 3000; i++) {
        switch (value % 7) {
        case 0:
            value += i;
            break;
        case 1:
            value = twist(value);
            break;
        case 2:
            value = twist(twist(value));
            break;
        case 3:
            value ^= i << 3;
            value++;
            break;
        case 4:
            value = value % 3 ? twist(i) : value + 1;
            break;
        case 5:
            value = ~value + i;
            break;
        default:
            value = value / 3 + i;
        }
    }
    return value;
}

static unsigned expected;

static void keep_crunching()
{
    for (;; rounds++)
        require(crunch(1) == expected);
}

static void wait_at_gate()
{
    char byte = 0;
    require(write(arrivals[1], &byte, 1) == 1 && read(gate[0], &byte, 1) == 1);
}

static void await_arrival()
{
    char byte;
    require(read(arrivals[0], &byte, 1) == 1);
}

FUNCTION long held(long value)
{
    wait_at_gate();
    return value + 1;
}

/* It sleeps in its own code. */
FUNCTION long held_inline(long value)
{
    char byte = 0;
    long result = SYS_read;
    require(write(arrivals[1], &byte, 1) == 1);
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)gate[0]), "S"(&byte), "d"(1L)
                     : "rcx", "r11", "memory");
    return value + result;
}

FUNCTION long held_and_throws(long value)
{
    wait_at_gate();
    throw value + 1;
}

FUNCTION long catcher(long value)
{
    try {
        return held_and_throws(value) * 0;
    } catch (long thrown) {
        return thrown;
    }
}

static void start_holding(long (*function)(long))
{
    std::thread([function] {
        for (long i = 0;; i++)
            require(function(i) == i + 1);
    }).detach();
    await_arrival();
}

FUNCTION int handle(int id)
{
    std::lock_guard<std::mutex> guard(shared_lock);
    if (id == 7)
        require(usleep(50000) == 0);
    return (int)twist(id) & 0;
}

static void interrupt_often(void (*handler)(int))
{
    const itimerval often = {{0, 700}, {0, 700}};
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &often, nullptr);
}

static void allow_alarms(int how)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(how, &alarms, nullptr);
}

/* Nearly always in a handler that has interrupted crunch. */
static void crunch_under_handlers()
{
    interrupt_often([](int) { usleep(500); });
    allow_alarms(SIG_UNBLOCK);
    keep_crunching();
}

/* All coroutines but one are suspended in a handler, each on a stack of its own. */
static void crunch_in_coroutines()
{
    enum { COUNT = 8, STACK_SIZE = 128 << 10 };
    static ucontext_t contexts[COUNT];
    static unsigned running;
    for (ucontext_t &context : contexts) {
        getcontext(&context);
        context.uc_stack = {malloc(STACK_SIZE), 0, STACK_SIZE};
        makecontext(
            &context, [] { allow_alarms(SIG_UNBLOCK), keep_crunching(); }, 0);
    }
    interrupt_often([](int) {
        unsigned last = running;
        running = (running + 1) % COUNT;
        swapcontext(&contexts[last], &contexts[running]);
    });
    setcontext(&contexts[0]);
}

static long fingerprint()
{
    unsigned long sum = (unsigned long)dlsym(RTLD_DEFAULT, "pthread_mutex_lock");
    for (const char *byte = __executable_start; byte < etext; byte++)
        sum = sum * 31 + *byte;
    return (long)(sum >> 1);
}

static long serve()
{
    for (int id = 0; id < 100; id++)
        require(handle(id) == 0);
    return 0;
}

static const char *plugin_path;

static long use_plugin(const char *order)
{
    static void *plugin;
    if (strcmp(order, "plugin-load\n") == 0)
        return !(plugin = dlopen(plugin_path, RTLD_NOW));
    if (strcmp(order, "plugin-unload\n") == 0)
        return plugin ? dlclose(plugin) : -1;
    auto function = (unsigned (*)(unsigned))dlsym(plugin, "crunch");
    return function(1) == expected ? *(const unsigned *)function : -1;
}

static long obey(const char *order)
{
    int status;
    if (strncmp(order, "plugin", 6) == 0)
        return use_plugin(order);
    if (strcmp(order, "serve\n") == 0)
        return serve();
    if (strcmp(order, "fingerprint\n") == 0)
        return fingerprint();
    if (strcmp(order, "fork\n") == 0)
        return fork() == 0 ? (_exit((int)serve()), 0) : wait(&status) > 0 ? status : -1;
    if (strcmp(order, "block\n") == 0) {
        shared_lock.lock();
        std::thread(handle, 0).detach();
    }
    if (strcmp(order, "unblock\n") == 0)
        shared_lock.unlock();
    if (strcmp(order, "pass\n") == 0) {
        require(write(gate[1], "", 1) == 1);
        await_arrival();
    }
    for (long goal = rounds + 200; strcmp(order, "crunch\n") == 0 && rounds < goal;)
        usleep(1000);
    return 0;
}

int main(int count, char **arguments)
{
    require(pipe(gate) == 0 && pipe(arrivals) == 0);
    expected = crunch(1);
    allow_alarms(SIG_BLOCK);
    for (int i = 1; i < count; i++) {
        const char *word = arguments[i];
        if (word[0] == '/')
            plugin_path = word;
        else if (strncmp(word, "held", 4) == 0)
            start_holding(!word[4] ? held : strcmp(word, "held_inline") == 0 ? held_inline : catcher);
        else
            std::thread(strcmp(word, "handlers") == 0     ? crunch_under_handlers
                        : strcmp(word, "coroutines") == 0 ? crunch_in_coroutines
                        : strcmp(word, "sleeper") == 0    ? [] { pause(); }
                                                          : keep_crunching)
                .detach();
    }
    setvbuf(stdout, nullptr, _IOLBF, 0);
    puts("0");
    for (char order[32]; fgets(order, sizeof order, stdin);)
        printf("%ld\n", obey(order));
    exit(0);
}
