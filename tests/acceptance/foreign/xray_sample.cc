// The program behind xray_fdr.xray and xray_basic.xray (clang 14, x86-64).
//
//   clang++ -O1 -pthread -fxray-instrument xray_sample.cc -o xray_sample
//   XRAY_OPTIONS=xray_logfile_base=fdr.   ./xray_sample fdr
//   XRAY_OPTIONS=xray_logfile_base=basic. ./xray_sample basic
//
// Two threads are traced: one runs 3 rounds, the other 5. The main thread is not,
// because basic mode writes a thread's records out only when that thread exits.
//
//   id  function  entries
//    1  leaf       8 * (4 * 7 + 1) = 232
//    2  middle     8 * 4           =  32
//    3  outer      3 + 5           =   8
//    4  descend    2 * 6           =  12   (recursive)
//    5  announce   2                       (one custom event each)
//    6  run        2
//
// Basic mode does not record custom events.
#include <pthread.h>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline, disable_tail_calls))
#define UNTRACED [[clang::xray_never_instrument]]

static thread_local volatile unsigned sink;

TRACED void leaf(unsigned n)
{
    for (unsigned i = 0; i < 50; i++)
        sink = sink + n * i;
}

TRACED void middle()
{
    for (unsigned i = 0; i < 7; i++)
        leaf(i);
}

TRACED void outer()
{
    for (int i = 0; i < 4; i++)
        middle();
    leaf(99);
}

TRACED void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    sink = sink + 1;
}

// The size is a constant: clang 14 crashes on a size computed by strlen here.
TRACED void announce(const char *text)
{
    __xray_customevent(text, 11);
}

TRACED void run(int rounds, const char *text)
{
    for (int i = 0; i < rounds; i++)
        outer();
    announce(text);
    descend(6);
}

UNTRACED static void *first_thread(void *)
{
    run(3, "first done.");
    return nullptr;
}

UNTRACED static void *second_thread(void *)
{
    run(5, "second done");
    return nullptr;
}

UNTRACED static void require(bool ok, const char *what)
{
    if (ok)
        return;
    std::fprintf(stderr, "%s failed\n", what);
    std::exit(1);
}

UNTRACED int main(int argc, char **argv)
{
    const bool basic = argc > 1 && std::strcmp(argv[1], "basic") == 0;
    const char *mode = basic ? "xray-basic" : "xray-fdr";
    const char *config = basic ? "func_duration_threshold_us=0"
                               : "func_duration_threshold_us=0:buffer_size=16384:buffer_max=8";
    require(__xray_log_select_mode(mode) == XRAY_REGISTRATION_OK, "select");
    require(__xray_log_init_mode(mode, config) == XRAY_LOG_INITIALIZED, "init");
    require(__xray_patch() == SUCCESS, "patch");

    pthread_t first, second;
    require(pthread_create(&first, nullptr, first_thread, nullptr) == 0, "pthread_create");
    require(pthread_create(&second, nullptr, second_thread, nullptr) == 0, "pthread_create");
    pthread_join(first, nullptr);
    pthread_join(second, nullptr);

    require(__xray_log_finalize() == XRAY_LOG_FINALIZED, "finalize");
    require(__xray_log_flushLog() == XRAY_LOG_FLUSHED, "flush");
    return 0;
}
