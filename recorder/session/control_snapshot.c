/* A snapshot from inside: this image's file, and the corrections that `libtrace control` has made for it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "recorder/base/guarded_word.h"
#include "recorder/base/snapshot.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/session/control.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/file/output.h"

struct own_snapshot {
    struct snapshot snapshot;
    long directory, copy;
    uint64_t size_limit;
    char name[PATH_MAX];
};

static void read_side(struct snapshot *snapshot, enum snapshot_side side, uint64_t offset, void *data,
                      size_t size)
{
    long copy = ((struct own_snapshot *)snapshot)->copy;
    long done = side == SNAPSHOT_COPY ? os_call(SYS_pread64, copy, data, size, offset)
                                      : output_read(offset, data, size);
    done = done > 0 ? done : 0;
    memset((uint8_t *)data + done, 0, size - (size_t)done);
}

/* Passing the limit would raise SIGXFSZ in the target. */
static bool write_copy(struct snapshot *snapshot, uint64_t offset, const void *data, size_t size)
{
    const struct own_snapshot *own = (struct own_snapshot *)snapshot;
    return offset + size <= own->size_limit &&
           os_call(SYS_pwrite64, own->copy, data, size, offset) == (long)size;
}

static bool create_copy(struct own_snapshot *own, const char *name)
{
    own->copy = os_call(SYS_openat, own->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return own->copy >= 0;
}

static bool copy_image(struct own_snapshot *own)
{
    snprintf(own->name, sizeof own->name, "%u-%016lx" IMAGE_FILE_SUFFIX, image_status()->identity.pid,
             image_id());
    bool is_done = false;
    for (int attempt = 0; !is_done && attempt < SNAPSHOT_ATTEMPTS && create_copy(own, own->name); attempt++) {
        is_done = snapshot_take(&own->snapshot, clock_ticks_after());
        os_call(SYS_close, own->copy);
        if (!is_done)
            os_call(SYS_unlinkat, own->directory, own->name, 0);
        if (!own->snapshot.was_overtaken)
            break;
    }
    return is_done;
}

static bool copy_corrections(struct own_snapshot *own)
{
    if (guarded_value(image_status()->corrections) == 0)
        return true;
    snprintf(own->name, sizeof own->name, "%.4000s/%016lx" CORRECTIONS_FILE_SUFFIX, image_directory,
             image_id());
    long original = os_call(SYS_openat, AT_FDCWD, own->name, O_RDONLY | O_CLOEXEC), size = -1;
    if (original < 0)
        return false;
    if (create_copy(own, strrchr(own->name, '/') + 1)) {
        uint8_t *bytes = own->snapshot.bytes;
        for (uint64_t offset = 0;
             (size = os_call(SYS_pread64, original, bytes, sizeof own->snapshot.bytes, offset)) > 0 &&
             write_copy(&own->snapshot, offset, bytes, (size_t)size);)
            offset += (uint64_t)size;
        os_call(SYS_close, own->copy);
    }
    os_call(SYS_close, original);
    return size == 0;
}

/* The marker comes first, and so also keeps a second snapshot out of the same directory. */
static bool fill_directory(struct own_snapshot *own)
{
    if (!create_copy(own, SNAPSHOT_PARTIAL_FILE))
        return false;
    os_call(SYS_close, own->copy);
    bool is_done = copy_image(own) && copy_corrections(own);
    const struct observer *observer;
    FOR_EACH_OBSERVER(observer)
    is_done = is_done && (!observer->snapshot_taken || observer->snapshot_taken(own->directory));
    return is_done;
}

bool control_snapshot(const char *directory)
{
    if (!directory || recording_of(RECORDED_ANYTHING) < RECORDING_PAUSED)
        return false;
    uint64_t signals = os_block_signals();
    struct own_snapshot *own = memory_allocate(sizeof *own);
    long made = own ? os_call(SYS_mkdirat, AT_FDCWD, directory, 0700) : -ENOMEM;
    bool is_done = false;
    if ((made == 0 || made == -EEXIST) &&
        (own->directory = os_call(SYS_openat, AT_FDCWD, directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >=
            0) {
        own->snapshot.read = read_side;
        own->snapshot.write = write_copy;
        own->size_limit = os_limit(RLIMIT_FSIZE);
        is_done = fill_directory(own);
        os_call(SYS_close, own->directory);
    }
    memory_free(own, sizeof *own);
    os_restore_signals(signals);
    return is_done;
}
