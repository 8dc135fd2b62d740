/* Writes an XRay log with clang's own runtime: `xray_traced xray-fdr|xray-basic`. */
#include <pthread.h>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include "calls/calls.h"

#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline, disable_tail_calls))

TRACED void leaf()
{
    sink++;
}

TRACED void branch()
{
    for (int index = 0; index < 1000; index++)
        leaf();
}

/* Basic mode writes a thread's records when it ends. */
static void *run(void *)
{
    branch();
    branch();
    return nullptr;
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    pthread_t thread;
    REQUIRE(__xray_log_select_mode(mode) == XRAY_REGISTRATION_OK);
    REQUIRE(__xray_log_init_mode(mode, "func_duration_threshold_us=0:buffer_size=4096:buffer_max=64") ==
            XRAY_LOG_INITIALIZED);
    REQUIRE(__xray_patch() == SUCCESS);
    REQUIRE(pthread_create(&thread, nullptr, run, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
    REQUIRE(__xray_log_finalize() == XRAY_LOG_FINALIZED && __xray_log_flushLog() == XRAY_LOG_FLUSHED);
    return 0;
}
