#include "recorder/state/image.h"

#include <stdatomic.h>

#include "recorder/base/guarded_word.h"
#include "recorder/os/clock.h"
#include "recorder/state/notice.h"
#include "recorder/state/recording.h"

struct settings image_settings;
char image_directory[PATH_MAX], image_top_directory[PATH_MAX];

bool image_library_is_late;
__thread bool image_is_attaching;

static struct current_image {
    uint64_t id;
    uint32_t pid;
    struct image_status *status;
    _Atomic bool is_running;
} current;

void image_reset(uint64_t id, uint32_t pid)
{
    current = (struct current_image){.id = id, .pid = pid};
}

void image_set_status(struct image_status *status)
{
    current.status = status;
    current.is_running = true;
}

struct image_status *image_status(void)
{
    return current.status;
}

uint64_t image_id(void)
{
    return current.id;
}

uint32_t image_pid(void)
{
    return current.pid;
}

uint64_t image_microseconds(void)
{
    uint64_t now = clock_monotonic_ns(),
             start = current.status ? current.status->identity.start.monotonic_ns : now;
    return now > start ? (now - start) / 1000 : 0;
}

bool image_is_this_process(void)
{
    long pid = os_call(SYS_getpid);
    return pid < 0 || pid == current.pid;
}

void image_ensure_started(void)
{
    if (unlikely(!recording_gate.has_tried) && recording_gate.starting.owner != __builtin_thread_pointer())
        session_start();
}

bool image_is_writable(void)
{
    image_ensure_started();
    return current.is_running;
}

void image_note_lost_event(void)
{
    if (current.status)
        guarded_raise(&current.status->lost_events);
}

static const char *describe_stop(enum stop_reason reason, int error)
{
    switch (reason) {
    case STOP_DELETED:
        return "its file was deleted";
    case STOP_DESCRIPTOR_LOST:
        return "the program closed its file";
    case STOP_SECCOMP:
        return "the program's seccomp filter forbids it";
    case STOP_NO_MEMORY:
        return "there is no memory for it";
    default:
        return notice_error_text(error);
    }
}

void image_stop(enum stop_reason reason, int error)
{
    if (!atomic_exchange(&current.is_running, false))
        return;
    current.status->stop_us = guarded_pack(image_microseconds());
    current.status->stop = guarded_pack(reason | (uint64_t)error << 8);
    recording_gate.kinds = 0;
    uint64_t signals = os_block_signals();
    notice_print("recording stopped: %s", describe_stop(reason, error));
    os_restore_signals(signals);
}

void image_close(void)
{
    recording_gate.kinds = 0;
    current.is_running = false;
}
