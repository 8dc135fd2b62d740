#include "decoder/read/store/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum { OPEN_FILE_LIMIT = 8 };

/* Most recently used first. A ring and its file share the path's address, and so the descriptor. */
static struct open_file {
    const char *path;
    int descriptor;
} open_files[OPEN_FILE_LIMIT];

int storage_descriptor(const struct storage *storage)
{
    size_t at = 0;
    while (at < OPEN_FILE_LIMIT - 1 && open_files[at].path != storage->path)
        at++;
    struct open_file file = open_files[at];
    if (file.path != storage->path) {
        int descriptor = open(storage->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0)
            return -1;
        if (file.path)
            close(file.descriptor);
        file = (struct open_file){storage->path, descriptor};
    }
    memmove(open_files + 1, open_files, at * sizeof *open_files);
    open_files[0] = file;
    return file.descriptor;
}

void storage_deinit(struct storage *storage)
{
    for (size_t at = 0; at < OPEN_FILE_LIMIT; at++) {
        if (open_files[at].path && open_files[at].path == storage->path) {
            close(open_files[at].descriptor);
            open_files[at].path = NULL;
        }
    }
    g_clear_pointer(&storage->copy, g_free);
}

static size_t read_file(const struct storage *storage, uint64_t offset, uint8_t *data, size_t size)
{
    int descriptor = storage_descriptor(storage);
    size_t done = 0;
    while (descriptor >= 0 && done < size) {
        ssize_t count = pread(descriptor, data + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    /* The file may still be written, and a later read must see at least what this one did. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return done;
}

static uint64_t extent_of(const struct storage *storage, uint64_t position)
{
    return storage->extents[position / storage->extent_size % storage->extent_count];
}

uint64_t storage_file_offset(const struct storage *storage, uint64_t position)
{
    return storage->extent_size ? extent_of(storage, position) + position % storage->extent_size : position;
}

/* What is missing reads as zeros, so that the extents after it can still be searched. */
static void read_ring(const struct storage *storage, uint64_t position, uint8_t *data, size_t size)
{
    while (size > 0) {
        size_t part = MIN(size, storage->extent_size - position % storage->extent_size), done = 0;
        if (extent_of(storage, position))
            done = read_file(storage, storage_file_offset(storage, position), data, part);
        memset(data + done, 0, part - done);
        position += part;
        data += part;
        size -= part;
    }
}

size_t storage_read(const struct storage *storage, uint64_t position, void *data, size_t size)
{
    if (storage->copy) {
        uint64_t skipped = position - storage->copy_start;
        if (position < storage->copy_start || skipped >= storage->copy_size)
            return 0;
        size = MIN(size, storage->copy_size - skipped);
        memcpy(data, storage->copy + skipped, size);
        return size;
    }
    if (!storage->extent_size)
        return read_file(storage, position, data, size);
    read_ring(storage, position, data, size);
    return size;
}
