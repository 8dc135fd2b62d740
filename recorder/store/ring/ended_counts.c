#include "recorder/store/ring/ended_counts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/packed_values.h"
#include "recorder/base/snapshot.h"
#include "recorder/base/varint.h"
#include "recorder/format/control_word.h"
#include "recorder/format/short_calls.h"
#include "recorder/os/memory.h"
#include "recorder/store/file/first_image.h"
#include "recorder/store/file/whole_file.h"

enum { LARGEST_REGION = 1 << 27 };

struct found_region {
    uint64_t image_id;
    uint64_t offset, size; /* of what follows its struct region_header */
    uint64_t labels[2], contents;
    uint32_t number, kind;
    bool is_packed;
};

struct found_image {
    uint64_t id;
    uint64_t control, corrections, region_count;
    bool is_whole; /* nothing kept it or its children from counting */
};

struct ended_file {
    struct snapshot reader;
    long directory, file;
    LIST(struct found_image) images;
    LIST(struct found_region) regions;
};

/* The values of one region, for memory_free. */
struct values {
    uint64_t *items;
    size_t count;
};

static void read_file(struct snapshot *reader, enum snapshot_side side, uint64_t offset, void *data,
                      size_t size)
{
    (void)side;
    long done = os_call(SYS_pread64, ((struct ended_file *)reader)->file, data, size, offset);
    done = done > 0 ? done : 0;
    memset((uint8_t *)data + done, 0, size - (size_t)done);
}

static void note_image(struct ended_file *file, uint64_t body, const struct chunk_header *chunk)
{
    struct image_status status;
    read_file(&file->reader, SNAPSHOT_ORIGINAL, body, &status, sizeof status);
    if (status.identity.recorded & RECORDED_COVERAGE)
        LIST_ADD(file->images, chunk->image_id, guarded_value(status.control),
                 guarded_value(status.corrections), guarded_value(status.region_count),
                 !guarded_value(status.stop) && !guarded_value(status.forks_unrecorded));
}

static void note_region(struct ended_file *file, uint64_t body, const struct chunk_header *chunk)
{
    struct region_header header;
    read_file(&file->reader, SNAPSHOT_ORIGINAL, body, &header, sizeof header);
    uint64_t size = chunk->size - sizeof *chunk - sizeof header;
    if (size < sizeof(uint64_t) || size > LARGEST_REGION ||
        !leading_checksum_holds(&header, offsetof(struct region_header, contents)))
        return;
    struct found_region found = {chunk->image_id,
                                 body + sizeof header,
                                 size,
                                 {header.labels[0], header.labels[1]},
                                 guarded_value(header.contents),
                                 chunk->number,
                                 header.kind,
                                 chunk->kind == CHUNK_PACKED_REGION};
    FOR_EACH(region, file->regions)
    {
        if (region->image_id == found.image_id && region->number == found.number) {
            *region = found;
            return;
        }
    }
    if (LIST_RESERVE(file->regions, 1))
        file->regions.items[file->regions.count++] = found;
}

static bool note_chunk(struct snapshot *reader, uint64_t offset, const struct chunk_header *chunk)
{
    if (chunk->kind == CHUNK_IMAGE)
        note_image((struct ended_file *)reader, offset + sizeof *chunk, chunk);
    else if (chunk->kind == CHUNK_REGION || chunk->kind == CHUNK_PACKED_REGION)
        note_region((struct ended_file *)reader, offset + sizeof *chunk, chunk);
    return true;
}

static void free_values(struct values values)
{
    memory_free(values.items, values.count * sizeof *values.items);
}

static struct values unpack(const uint64_t *stored, size_t size)
{
    struct values values = {.count = stored[0] <= LARGEST_REGION / sizeof *stored ? stored[0] : 0};
    values.items = values.count ? memory_allocate(values.count * sizeof *stored) : NULL;
    if (values.items &&
        packed_values_add(values.items, values.count, (const uint8_t *)(stored + 1), size - sizeof *stored))
        return values;
    free_values(values);
    return (struct values){0};
}

/* Without items if they cannot be read. */
static struct values read_values(const struct ended_file *file, const struct found_region *region)
{
    uint64_t *stored =
        region->is_packed || region->size % sizeof *stored == 0 ? memory_allocate(region->size) : NULL;
    bool is_intact =
        stored &&
        os_call(SYS_pread64, file->file, stored, region->size, region->offset) == (long)region->size &&
        (!region->contents ||
         (uint32_t)region->contents == checksum_bytes(CHECKSUM_SEED, stored, region->size));
    if (is_intact && !region->is_packed)
        return (struct values){stored, region->size / sizeof *stored};
    struct values values = is_intact ? unpack(stored, region->size) : (struct values){0};
    memory_free(stored, region->size);
    return values;
}

static bool correct_from_inside(const struct ended_file *file, const struct found_image *image,
                                uint32_t number, struct values values)
{
    FOR_EACH(region, file->regions)
    {
        if (region->image_id != image->id || region->kind != REGION_CORRECTIONS ||
            region->labels[0] != number)
            continue;
        struct values stored = read_values(file, region);
        bool is_known = stored.count == values.count + 1 && stored.items[0] != CORRECTIONS_CHANGING;
        for (size_t i = 0;
             is_known && stored.items[0] == control_resets_of(image->control) && i < values.count; i++)
            values.items[i] += stored.items[i + 1];
        free_values(stored);
        return is_known;
    }
    return true;
}

static void add_corrections(struct values values, const uint8_t *next, const uint8_t *end)
{
    uint64_t skipped, correction;
    for (size_t index = 0; (next = get_varint(get_varint(next, end, &skipped), end, &correction)) &&
                           skipped < values.count - index;) {
        index += skipped;
        values.items[index++] += (uint64_t)zigzag_decode(correction);
    }
}

static bool correct_from_outside(const struct ended_file *file, const struct found_image *image,
                                 uint32_t number, struct values values)
{
    char name[32];
    snprintf(name, sizeof name, "%016lx" CORRECTIONS_FILE_SUFFIX, image->id);
    size_t size;
    uint8_t *bytes = whole_file_read(file->directory, name, &size);
    if (!bytes)
        return false;
    const uint8_t *end = bytes + size;
    uint64_t id, serial, resets, region, length;
    const uint8_t *next =
        get_varint(get_varint(get_varint(bytes + sizeof(uint32_t), end, &id), end, &serial), end, &resets);
    bool is_known = next && id == image->id && serial == image->corrections;
    for (;
         is_known && resets == control_resets_of(image->control) &&
         (next = get_varint(get_varint(next, end, &region), end, &length)) && length <= (size_t)(end - next);
         next += length)
        if (region == number)
            add_corrections(values, next, next + length);
    memory_free(bytes, size);
    return is_known;
}

static bool has_layout_file(const struct ended_file *file, uint64_t key)
{
    char name[32];
    struct stat status;
    snprintf(name, sizeof name, LAYOUT_FILE_NAME, (unsigned long long)key);
    return os_call(SYS_newfstatat, file->directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool add_region(struct run_totals *totals, const struct ended_file *file,
                       const struct found_image *image, const struct found_region *region)
{
    if (region->kind != REGION_COUNTERS || !has_layout_file(file, region->labels[1]))
        return region->kind == REGION_CORRECTIONS || region->kind == REGION_SHORT_CALLS ||
               region->kind == REGION_UNTIMED_CALLS;
    struct values values = read_values(file, region);
    if (values.items && control_state_of(image->control) != CONTROL_RECORDING)
        memset(values.items, 0, values.count * sizeof *values.items);
    bool is_known = values.items && correct_from_inside(file, image, region->number, values) &&
                    (!image->corrections || correct_from_outside(file, image, region->number, values));
    uint64_t *sums = is_known ? run_totals_of(totals, region->labels[1], values.count) : NULL;
    for (size_t i = 0; sums && i < values.count; i++)
        if (values.items[i])
            sums[i] += values.items[i];
    free_values(values);
    return sums != NULL;
}

/* Whether all of its counts were added. */
static bool add_image(struct run_totals *totals, const struct ended_file *file,
                      const struct found_image *image)
{
    bool is_whole = image->is_whole;
    uint64_t found = 0;
    FOR_EACH(region, file->regions)
    {
        if (region->image_id == image->id) {
            is_whole &= add_region(totals, file, image, region);
            found++;
        }
    }
    return is_whole && found >= image->region_count;
}

static void add_file(struct run_totals *totals, const struct ended_file *file)
{
    FOR_EACH(id, totals->ids)
    if (file->images.count > 0 && *id == file->images.items[0].id)
        return;
    if (file->images.count == 0 || !LIST_RESERVE(totals->ids, file->images.count))
        return;
    bool is_whole = !file->images.memory.failed;
    FOR_EACH(image, file->images)
    {
        is_whole &= add_image(totals, file, image);
        LIST_ADD(totals->ids, image->id);
    }
    totals->whole_files += is_whole;
    totals->partial_files += !is_whole;
}

bool ended_counts_add(struct run_totals *totals, long directory, const char *name)
{
    long descriptor = os_call(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    struct image_status first;
    struct ended_file *file =
        first_image_read(descriptor, &first) && first.identity.recorded & RECORDED_COVERAGE
            ? memory_allocate(sizeof *file)
            : NULL;
    if (file) {
        file->reader.read = read_file;
        file->directory = directory;
        file->file = descriptor;
        snapshot_each_chunk(&file->reader, note_chunk);
        add_file(totals, file);
        LIST_FREE(file->images);
        LIST_FREE(file->regions);
        memory_free(file, sizeof *file);
    }
    os_call(SYS_close, descriptor);
    return true;
}
