/* The target changes its limits. The recorder first gets out of the way, or reserves what it needs. */
#include "preload/hooks/sandbox/sandbox_hooks.h"
#include "preload/hooks/table/hook.h"
#include "recorder/heap/proc_files.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/file/descriptor.h"
#include "recorder/store/file/output.h"

enum { AMPLE_ADDRESS_SPACE = 256 << 20 };

static void limit_descriptors(rlim_t limit)
{
    if (!image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    descriptor_make_way(limit);
    proc_files_make_way(limit);
    os_restore_signals(signals);
}

static void limit_memory(rlim_t limit, enum statm_field counted)
{
    if (image_is_this_process() && limit < statm_bytes(counted) + AMPLE_ADDRESS_SPACE)
        memory_prefer_spare();
}

static void heed_inherited_limit(void)
{
    uint64_t limit = os_limit(RLIMIT_AS);
    if (limit && limit < AMPLE_ADDRESS_SPACE)
        memory_prefer_spare();
}

const struct observer limit_observer = {.started = heed_inherited_limit};

void limit_hooks_prepare(pid_t pid, int resource, const struct rlimit *limit)
{
    bool matters = resource == RLIMIT_NOFILE || resource == RLIMIT_FSIZE || resource == RLIMIT_AS ||
                   resource == RLIMIT_DATA;
    if (!matters || !os_may_be_read(limit, sizeof *limit) || limit->rlim_cur == RLIM_INFINITY ||
        !image_is_writable() || (pid != 0 && (uint32_t)pid != image_status()->identity.pid))
        return;
    if (resource == RLIMIT_NOFILE)
        limit_descriptors(limit->rlim_cur);
    else if (resource != RLIMIT_FSIZE)
        limit_memory(limit->rlim_cur, resource == RLIMIT_AS ? STATM_MAPPED : STATM_DATA);
    else if (limit->rlim_cur < output_size() + OUTPUT_SPARE_SIZE)
        session_set_aside();
}

EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    limit_hooks_prepare(0, resource, limit);
    return NEXT(setrlimit)(resource, limit);
}

EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
    limit_hooks_prepare(0, resource, (const struct rlimit *)limit);
    return NEXT(setrlimit64)(resource, limit);
}

EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit,
                   struct rlimit *previous)
{
    limit_hooks_prepare(pid, resource, limit);
    return NEXT(prlimit)(pid, resource, limit, previous);
}

EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *limit,
                     struct rlimit64 *previous)
{
    limit_hooks_prepare(pid, resource, (const struct rlimit *)limit);
    return NEXT(prlimit64)(pid, resource, limit, previous);
}
