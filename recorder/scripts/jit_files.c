#include "recorder/scripts/jit_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"

enum { READ_SIZE = 1 << 16, MAPS_SIZE = 8 << 20, NAME_SIZE = 40 };

static _Atomic uint32_t file_count;

void jit_copy_init(struct jit_copy *copy, enum piece_kind kind)
{
    copy->kind = kind;
    copy->number = ++file_count;
    copy->written = copy->to_drop = copy->head_size = copy->pending_size = 0;
    copy->to_keep = kind == PIECE_PERF_MAP ? UINT64_MAX : 0;
    copy->is_past_header = false;
}

static void flush(struct jit_copy *copy)
{
    if (copy->pending_size)
        definitions_write_fields(EXTENDED_SCRIPT_PIECE, (uint64_t[]){copy->kind, copy->number, copy->written},
                                 3, copy->pending, copy->pending_size);
    copy->written += copy->pending_size;
    copy->pending_size = 0;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void keep(struct jit_copy *copy, const uint8_t *bytes, size_t size)
{
    for (size_t part; size > 0; bytes += part, size -= part) {
        part = smaller(size, sizeof copy->pending - copy->pending_size);
        memcpy(copy->pending + copy->pending_size, bytes, part);
        copy->pending_size += part;
        if (copy->pending_size == sizeof copy->pending)
            flush(copy);
    }
}

static size_t wanted_head_size(const struct jit_copy *copy)
{
    if (!copy->is_past_header)
        return sizeof copy->head.file;
    bool is_load = copy->head_size >= sizeof copy->head.record && copy->head.record.kind == JITDUMP_LOAD;
    return sizeof copy->head.record + (is_load ? sizeof copy->head.load : 0);
}

/* Sizes that make no sense are passed on, for the decoder to name. */
static void take_head(struct jit_copy *copy)
{
    uint64_t size = copy->is_past_header ? copy->head.record.size : copy->head.file.size;
    uint64_t rest = size - smaller(size, copy->head_size);
    if (copy->is_past_header && copy->head.record.kind > JITDUMP_DEBUG) {
        copy->to_drop = rest;
    } else {
        if (copy->is_past_header && copy->head.record.kind == JITDUMP_LOAD) {
            copy->to_drop = smaller(copy->head.load.size, rest);
            copy->head.record.size -= (uint32_t)copy->to_drop;
        }
        copy->to_keep = rest - copy->to_drop;
        keep(copy, (const uint8_t *)&copy->head, copy->head_size);
    }
    copy->is_past_header = true;
    copy->head_size = 0;
}

void jit_copy_add(struct jit_copy *copy, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    for (size_t part; size > 0; next += part, size -= part) {
        if (copy->to_keep) {
            part = smaller(size, copy->to_keep);
            keep(copy, next, part);
            if (!(copy->to_keep -= part))
                flush(copy);
        } else if (copy->to_drop) {
            part = smaller(size, copy->to_drop);
            copy->to_drop -= part;
        } else {
            part = smaller(size, wanted_head_size(copy) - copy->head_size);
            memcpy((uint8_t *)&copy->head + copy->head_size, next, part);
            copy->head_size += part;
            if (copy->head_size == wanted_head_size(copy))
                take_head(copy);
        }
    }
}

struct workspace {
    struct jit_copy copy;
    uint8_t bytes[READ_SIZE];
    char maps[MAPS_SIZE];
};

/* Anyone can put a file in /tmp, and an earlier process may have had this pid. */
static bool is_ours(long descriptor)
{
    struct stat status = {0};
    return os_call(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_uid == 0 || status.st_uid == os_call(SYS_geteuid)) &&
           (uint64_t)status.st_mtime + 1 >= image_status()->identity.start.wall_ns / 1000000000;
}

static bool copy_file(struct workspace *space, const char *path, enum piece_kind kind)
{
    long descriptor = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (descriptor < 0)
        return false;
    bool is_taken = is_ours(descriptor);
    if (is_taken) {
        jit_copy_init(&space->copy, kind);
        for (long size; (size = os_call(SYS_read, descriptor, space->bytes, sizeof space->bytes)) > 0;)
            jit_copy_add(&space->copy, space->bytes, (size_t)size);
        flush(&space->copy);
    }
    os_call(SYS_close, descriptor);
    return is_taken;
}

/* A compiler maps its jitdump file, so that perf can find it. `name` starts with a slash. */
static const char *find_mapped(char *maps, const char *name)
{
    char *found = os_read_file("/proc/self/maps", maps, MAPS_SIZE) > 0 ? strstr(maps, name) : NULL;
    if (!found)
        return NULL;
    found[strlen(name)] = 0;
    return strchr(memrchr(maps, '\n', (size_t)(found - maps)) ?: maps, '/');
}

void jit_files_copy(enum image_ending ending)
{
    (void)ending;
    struct workspace *space =
        image_settings.recorded & RECORDED_SCRIPTS && image_status() ? memory_allocate(sizeof *space) : NULL;
    if (!space)
        return;
    char name[NAME_SIZE];
    uint32_t pid = image_status()->identity.pid;
    snprintf(name, sizeof name, "/tmp/" PERF_MAP_NAME, pid);
    copy_file(space, name, PIECE_PERF_MAP);
    snprintf(name, sizeof name, "/tmp/" JITDUMP_NAME, pid);
    const char *last_part = strrchr(name, '/');
    if (!copy_file(space, find_mapped(space->maps, last_part) ?: last_part + 1, PIECE_JITDUMP))
        copy_file(space, name, PIECE_JITDUMP);
    memory_free(space, sizeof *space);
}
