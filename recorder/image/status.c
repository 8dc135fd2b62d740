#include "recorder/image/status.h"

#include <errno.h>

#include "recorder/capture/clock.h"
#include "recorder/image/image.h"
#include "recorder/image/notice.h"
#include "recorder/os/filter.h"
#include "recorder/os/memory.h"
#include "recorder/output/image_file.h"
#include "recorder/output/output.h"

static struct current_image {
    uint64_t id;
    struct image_status *status;
    _Atomic bool is_running;
    struct os_lock region_lock;
    const struct image_region *_Atomic regions;
} current;

void status_reset(uint64_t id)
{
    current = (struct current_image){.id = id};
}

int status_create(struct image_identity identity, enum control_state state)
{
    const size_t size = sizeof(struct chunk_header) + sizeof(struct image_status);
    uint64_t offset;
    long address = output_map_chunk(size, &offset);
    if (address < 0)
        return (int)address;
    struct chunk_header *chunk = (struct chunk_header *)address;
    struct image_status *status = (struct image_status *)(chunk + 1);
    identity.checksum =
        checksum_bytes(CHECKSUM_SEED, &identity.origin, sizeof identity - sizeof identity.checksum);
    status->identity = identity;
    for (guarded_word *word = &status->buffer_count; (void *)word < (void *)status->reserved; word++)
        *word = guarded_pack(0);
    status->control = guarded_pack(state);
    output_label_chunk(chunk, CHUNK_IMAGE, 0, size);
    int error = image_file_publish(offset);
    if (!error) {
        current.status = status;
        current.is_running = true;
    }
    return error;
}

void status_raise(guarded_word *counter)
{
    uint64_t word = *counter, count;
    do
        guarded_unpack(word, &count);
    while (!atomic_compare_exchange_weak(counter, &word, guarded_pack(count + 1)));
}

struct image_status *image_status(void)
{
    return current.status;
}

uint64_t image_id(void)
{
    return current.id;
}

uint64_t image_microseconds(void)
{
    uint64_t now = clock_monotonic_ns(),
             start = current.status ? current.status->identity.start.monotonic_ns : now;
    return now > start ? (now - start) / 1000 : 0;
}

bool image_has_stopped(void)
{
    return !current.is_running;
}

void image_note_lost_event(void)
{
    if (current.status)
        status_raise(&current.status->lost_events);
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
    if (reason == STOP_NO_MEMORY && filter_is_present() && !output_is_allowed())
        reason = STOP_SECCOMP;

    current.status->stop_us = guarded_pack(image_microseconds());
    current.status->stop = guarded_pack(reason | (uint64_t)error << 8);
    image_gate.kinds = 0;
    uint64_t signals = os_block_signals();
    notice_print("recording stopped: %s", describe_stop(reason, error));
    os_restore_signals(signals);
}

static long add_region(struct image_region *region, const uint64_t labels[2], void *place)
{
    uint64_t offset, size = IMAGE_REGION_DATA_OFFSET + region->size;
    long address = output_map_pages(size, place, MAPPING_OF_REGION, &offset);
    if (address < 0)
        return address;
    region->next = current.regions;
    region->number = region->next ? region->next->number + 1 : 0;
    region->data = (char *)address + IMAGE_REGION_DATA_OFFSET;
    struct region_header *header = image_region_header(region->data);
    header->kind = region->kind;
    memcpy(header->labels, labels, sizeof header->labels);
    header->checksum =
        checksum_bytes(CHECKSUM_SEED, &header->kind, sizeof header->kind + sizeof header->labels);
    header->contents = guarded_pack(0);
    output_label_chunk((struct chunk_header *)address, CHUNK_REGION, region->number, size);
    current.status->region_count = guarded_pack(region->number + 1);
    current.regions = region;
    return 0;
}

void *image_map_region(enum region_kind kind, uint64_t label, uint64_t second_label, size_t size, void *place)
{
    uint64_t signals = os_block_signals();
    struct image_region *region = image_settle_if_forked() ? memory_allocate(sizeof *region) : NULL;
    long error = region ? -EDEADLK : -ENOMEM;
    if (region && os_lock_take(&current.region_lock)) {
        *region = (struct image_region){.kind = kind, .size = size};
        error = add_region(region, (const uint64_t[]){label, second_label}, place);
        os_lock_release(&current.region_lock);
    }
    if (error)
        output_fail((int)error);
    os_restore_signals(signals);
    return error ? NULL : region->data;
}

const struct image_region *image_regions(void)
{
    return current.regions;
}
