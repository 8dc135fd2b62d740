#include "decoder/control/gather.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/control/session.h"
#include "decoder/read/store/counters.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/packed_values.h"

enum { LEAST_FILES = 8, MOST_BYTES_OF_EVENTS = 256 << 10 };

static void append_chunk(GByteArray *out, struct chunk_header header, const void *body, size_t size)
{
    static const uint8_t padding[CHUNK_ALIGNMENT];
    header.size = sizeof header + size;
    leading_checksum_store(&header.checksum, sizeof header - sizeof header.magic);
    g_byte_array_append(g_byte_array_append(out, (const uint8_t *)&header, sizeof header), body, size);
    g_byte_array_append(out, padding, chunk_padded_size(header.size) - header.size);
}

/* The counters of a process that was killed. */
static bool append_packed(GByteArray *out, const struct run_image *image, const struct chunk *chunk,
                          const struct region *region)
{
    bool is_checked;
    g_autofree uint64_t *values = counters_read_stored(image, region, &is_checked);
    if (!values)
        return false;
    size_t count = region->size / sizeof *values,
           size = sizeof(struct packed_region_header) + packed_values_size(values, count);
    g_autofree struct packed_region_header *packed = g_malloc(size);
    packed_region_fill(packed, size, &chunk->region, values, count);
    struct chunk_header header = chunk->header;
    header.kind = CHUNK_PACKED_REGION;
    append_chunk(out, header, packed, size);
    return true;
}

static const struct region *region_numbered(const struct run_image *image, uint32_t number)
{
    for (guint i = 0; i < image->image.regions->len; i++)
        if (g_array_index(image->image.regions, struct region, i).number == number)
            return &g_array_index(image->image.regions, struct region, i);
    return NULL;
}

static bool copy_chunk(GByteArray *out, const struct run_image *image, const struct chunk *chunk)
{
    const struct storage *storage = &image->file->storage;
    const struct region *region =
        chunk->header.kind == CHUNK_REGION ? region_numbered(image, chunk->header.number) : NULL;
    if (region && region->kind == REGION_COUNTERS)
        return region->packed_size || append_packed(out, image, chunk, region);
    uint64_t size = chunk_body_size(chunk);
    struct buffer_header buffer;
    if (chunk->header.kind == CHUNK_BUFFER &&
        storage_read(storage, chunk_body(chunk), &buffer, sizeof buffer) == sizeof buffer)
        size = MIN(size, sizeof buffer + (uint32_t)buffer.fill);
    g_autofree uint8_t *body = size <= image->file->size ? g_malloc(size + 1) : NULL;
    if (!body || storage_read(storage, chunk_body(chunk), body, size) != size)
        return false;
    append_chunk(out, chunk->header, body, size);
    return true;
}

/* Not the first process's file, nor one that has so many events that its own pages make no difference. */
static bool is_worth_moving(const struct run_file *file)
{
    uint64_t event_bytes = 0;
    for (guint i = 0; i < file->images->len; i++) {
        const struct run_image *image = file->images->pdata[i];
        if (image->image.identity.origin == ORIGIN_FIRST)
            return false;
        for (guint k = 0; k < image->chunks->len; k++) {
            const struct chunk *chunk = &g_array_index(image->chunks, struct chunk, k);
            event_bytes += chunk->header.kind == CHUNK_BLOCK ? chunk->header.size : 0;
        }
    }
    return file->images->len > 0 && event_bytes <= MOST_BYTES_OF_EVENTS;
}

static bool write_images(FILE *out, const struct run_file *file)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < file->images->len; i++) {
        struct run_image *image = file->images->pdata[i];
        run_file_index_regions(image);
        for (guint k = 0; k < image->chunks->len; k++)
            if (!copy_chunk(bytes, image, &g_array_index(image->chunks, struct chunk, k)))
                return false;
    }
    return fwrite(bytes->data, 1, bytes->len, out) == bytes->len;
}

static bool write_file(FILE *out, const GPtrArray *files)
{
    struct file_header header;
    const struct run_file *first = files->pdata[0];
    bool is_written = storage_read(&first->storage, 0, &header, sizeof header) == sizeof header &&
                      fseek(out, sizeof header, SEEK_SET) == 0;
    for (guint i = 0; is_written && i < files->len; i++)
        is_written = write_images(out, files->pdata[i]);
    header.allocated = header.committed = guarded_pack((uint64_t)ftell(out));
    /* On disk before the only other copies go. */
    return is_written && fseek(out, 0, SEEK_SET) == 0 && fwrite(&header, sizeof header, 1, out) == 1 &&
           fflush(out) == 0 && fdatasync(fileno(out)) == 0;
}

/* A reader takes a process that is in two files once. */
static void gather(const struct run *run, const GPtrArray *files)
{
    const struct run_image *first = ((const struct run_file *)files->pdata[0])->images->pdata[0];
    g_autofree char *path = g_strdup_printf("%s/0-%016" PRIx64 IMAGE_FILE_SUFFIX, run->directory, first->id);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!out)
        return;
    bool is_written = write_file(out, files);
    if (fclose(out) != 0 || !is_written || rename(draft, path) != 0) {
        unlink(draft);
        return;
    }
    for (guint i = 0; i < files->len; i++)
        unlink(((const struct run_file *)files->pdata[i])->storage.path);
}

static bool is_ours_and_over(const struct session *session, uint32_t first_pid)
{
    bool is_ours = false;
    for (guint i = 0; i < session->run.images->len; i++) {
        const struct run_image *image = run_image_at(&session->run, i);
        if (image->is_running || !image->status_offset || !image->image.identity.pid ||
            image->image.identity.max_size)
            return false;
        is_ours |= image->image.identity.origin == ORIGIN_FIRST && image->image.identity.pid == first_pid;
    }
    return is_ours && !session->recording.damaged && !session->run.has_grown;
}

void gather_ended_processes(const char *directory, uint32_t first_pid)
{
    struct session session;
    struct error error;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    if (session_look(&session, directory, &error) && is_ours_and_over(&session, first_pid)) {
        for (guint i = 0; i < session.run.files->len; i++)
            if (is_worth_moving(session.run.files->pdata[i]))
                g_ptr_array_add(files, session.run.files->pdata[i]);
        if (files->len >= LEAST_FILES)
            gather(&session.run, files);
    }
    session_close(&session);
}
