#include "recorder/store/file/regions.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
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

const struct region *regions_newest(void)
{
    return newest;
}

void regions_forget_all(void)
{
    lock = (struct os_lock){0};
    newest = NULL;
}
