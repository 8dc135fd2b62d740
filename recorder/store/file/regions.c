#include "recorder/store/file/regions.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/packed_values.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"

static struct os_lock lock;
static const struct region *_Atomic newest;

static long add_region(struct region *region, const uint64_t labels[2], void *address)
{
    uint64_t offset, size = REGION_DATA_OFFSET + region->size;
    long mapped = output_map_pages(size, address, MAPPING_OF_REGION, &offset);
    if (mapped < 0)
        return mapped;
    region->offset = offset;
    region->next = newest;
    region->number = region->next ? region->next->number + 1 : 0;
    region->data = (char *)mapped + REGION_DATA_OFFSET;
    struct region_header *header = region_header_of(region->data);
    header->kind = region->kind;
    memcpy(header->labels, labels, sizeof header->labels);
    header->checksum =
        checksum_bytes(CHECKSUM_SEED, &header->kind, sizeof header->kind + sizeof header->labels);
    header->contents = guarded_pack(0);
    output_label_chunk((struct chunk_header *)mapped, CHUNK_REGION, region->number, size);
    image_status()->region_count = guarded_pack(region->number + 1);
    newest = region;
    return 0;
}

void *region_map(enum region_kind kind, uint64_t label, uint64_t second_label, size_t size, void *address)
{
    uint64_t signals = os_block_signals();
    struct region *region = image_is_writable() ? memory_allocate(sizeof *region) : NULL;
    long error = region ? -EDEADLK : -ENOMEM;
    if (region && os_lock_take(&lock)) {
        *region = (struct region){.kind = kind, .size = size};
        error = add_region(region, (const uint64_t[]){label, second_label}, address);
        os_lock_release(&lock);
    }
    if (error)
        output_fail((int)error);
    os_restore_signals(signals);
    return error ? NULL : region->data;
}

static struct region *region_at(const void *data)
{
    const struct region *region = newest;
    while (region && region->data != data)
        region = region->next;
    return (struct region *)region;
}

enum { PACKED_RUNS_OFFSET = sizeof(struct chunk_header) + sizeof(struct packed_region_header) };

/* The header comes last, so that a chunk which can be found is whole. */
static bool write_packed(const struct region *region, uint8_t *chunk, size_t size)
{
    struct packed_region_header *header =
        (struct packed_region_header *)(chunk + sizeof(struct chunk_header));
    packed_region_fill(header, size - sizeof(struct chunk_header), region_header_of(region->data),
                       region->data, region->size / sizeof(uint64_t));
    output_label_chunk((struct chunk_header *)chunk, CHUNK_PACKED_REGION, region->number, size);
    uint64_t offset = output_take(size, CHUNK_ALIGNMENT);
    return output_write(offset + sizeof(struct chunk_header), header, size - sizeof(struct chunk_header)) ==
               0 &&
           output_write(offset, chunk, sizeof(struct chunk_header)) == 0;
}

bool region_pack(void *data)
{
    struct region *region = region_at(data);
    if (!region || region->packed || !image_is_writable())
        return false;
    size_t size = PACKED_RUNS_OFFSET + packed_values_size(data, region->size / sizeof(uint64_t));
    uint8_t *chunk = output_can_release() ? memory_allocate(size) : NULL;
    if (!chunk || !write_packed(region, chunk, size)) {
        memory_free(chunk, size);
        return false;
    }
    region->packed = chunk;
    region->packed_size = size;
    /* A reader that still finds this after it has read the counters has read them whole. */
    ((volatile struct chunk_header *)((uint8_t *)data - REGION_DATA_OFFSET))->magic = 0;
    atomic_thread_fence(memory_order_release);
    output_release(region->offset, round_up(REGION_DATA_OFFSET + region->size, os_page_size()));
    return true;
}

bool region_move_packed(void *data)
{
    struct region *region = region_at(data);
    if (!region || !region->packed)
        return false;
    uint8_t *copy = memory_allocate(REGION_DATA_OFFSET + region->size);
    if (!copy) {
        output_fail(-ENOMEM);
        return true;
    }
    memcpy(copy, region->packed, REGION_DATA_OFFSET);
    region->data = copy + REGION_DATA_OFFSET;
    packed_values_add(region->data, region->size / sizeof(uint64_t), region->packed + PACKED_RUNS_OFFSET,
                      region->packed_size - PACKED_RUNS_OFFSET);
    return true;
}

const struct region *regions_newest(void)
{
    return newest;
}

void regions_forget_all(void)
{
    lock = (struct os_lock){0};
    newest = NULL;
}

void regions_release(const struct region *region, enum region_kind unused_kind)
{
    for (const struct region *next; region; region = next) {
        next = region->next;
        if (region->kind == unused_kind)
            os_unmap((char *)region->data - REGION_DATA_OFFSET, REGION_DATA_OFFSET + region->size);
        memory_free((void *)region, sizeof *region);
    }
}
