/* A buffer's slow paths. Each step leaves the file readable, as the process may be killed after any of them.
 */

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/varint.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/buffer.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/sealer.h"
#include "recorder/store/ring/ring.h"

enum { DENSE_TICKS_PER_BYTE = 128 };

static _Atomic uint32_t buffer_count;

struct buffer *buffer_new(uint8_t level)
{
    struct buffer *buffer = memory_allocate(sizeof *buffer);
    if (!buffer) {
        output_fail(-ENOMEM);
        return NULL;
    }
    buffer->next = (uint8_t *)BUFFER_RESERVE;
    buffer->level = level;
    buffer->number = buffer_count++;
    buffer->image_id = image_id();
    return buffer;
}

static bool store(void *context, const void *chunk, size_t size)
{
    struct buffer *buffer = context;
    if (buffer->thread_number && ring_is_on())
        return ring_store_block(buffer, chunk, size, buffer->ticks);
    int error = output_write(output_take(size, CHUNK_ALIGNMENT), chunk, size);
    return !error || output_fail(error);
}

/* Packing such a block well would add a quarter to the cost of its events. */
static bool is_dense(const struct buffer *buffer, uint32_t size)
{
    uint64_t ticks = buffer->ticks - buffer->storage->header->block.start.ticks;
    return buffer->may_pack_lightly && size > SEALER_USUAL_SIZE / 2 && ticks / size < DENSE_TICKS_PER_BYTE;
}

static bool end_block(struct buffer *buffer)
{
    buffer_write_held(buffer);
    buffer->limit = NULL;
    struct storage *storage = buffer->storage;
    if (!storage)
        return true;
    struct buffer_header *header = storage->header;
    uint32_t size = (uint32_t)header->fill;
    if (size > 0) {
        struct seal_job job = {&header->block,  buffer->records, size,   storage->number,
                               &buffer->effort, store,           buffer, is_dense(buffer, size)};
        if (!sealer_run(&job))
            return false;
        header->sealed_count = guarded_pack(++storage->sealed_count);
        buffer->block_count++;
        buffer->bytes_sealed += size;
    }
    header->fill = 0;
    /* A reader that sees a byte of the next block must see that this one has ended. */
    atomic_thread_fence(memory_order_release);
    return true;
}

static void begin_block(struct buffer *buffer, struct storage *storage)
{
    struct buffer_header *header = storage->header;
    const struct image_status *status = image_status();
    buffer->storage = storage;
    buffer->control = &status->control;
    buffer->control_seen = status->control;
    header->block = (struct block_header){
        .sequence = storage->sealed_count,
        .order = buffer->thread_number ? buffer->block_count : 0,
        .thread = buffer->thread_number,
        .tid = buffer->tid,
        .pid = status->identity.pid,
        .channel = buffer->thread_number ? CHANNEL_EVENTS : CHANNEL_DEFINITIONS,
        .level = buffer->level,
        .start = clock_anchor_now(),
    };
    guarded_unpack(buffer->control_seen, &header->block.control);
    buffer->ticks = header->block.start.ticks;
    buffer->time_is_due = true;
    buffer->may_pack_lightly = false;
    OBSERVERS_CALL(block_began, buffer);
    buffer->fill = &header->fill;
    buffer->records = (uint8_t *)(header + 1);
    buffer_publish(buffer, buffer->records,
                   checksum_bytes(CHECKSUM_SEED, &header->block, sizeof header->block));
    buffer->limit = buffer->records + storage->capacity - BUFFER_RESERVE;
}

bool buffer_seal_and_reserve(struct buffer *buffer, size_t size)
{
    if (size > BUFFER_MAX_RECORD_SIZE + BUFFER_RESERVE) {
        image_note_lost_event();
        return false;
    }
    uint64_t signals = os_block_signals();
    struct storage *storage = NULL;
    /* The buffer is the parent's if a signal handler forked and came back here in the child. */
    if (image_is_writable() && buffer->image_id == image_id() && end_block(buffer))
        storage = storage_for(buffer->storage, size, buffer->bytes_sealed);
    if (storage)
        begin_block(buffer, storage);
    if (storage && buffer->thread_number && ring_is_on() && storage->capacity > size + BUFFER_RESERVE)
        OBSERVERS_CALL(ring_block_began, buffer, storage->capacity - size - BUFFER_RESERVE);
    os_restore_signals(signals);
    return storage != NULL;
}

bool buffer_write_extended(struct buffer *buffer, unsigned kind, const void *head, size_t head_size,
                           const void *tail, size_t tail_size)
{
    if (!buffer_reserve(buffer, 1 + 2 * VARINT_MAX_SIZE + head_size + tail_size))
        return false;
    *buffer->next = TAG_EXTENDED;
    uint8_t *next = put_varint(put_varint(buffer->next + 1, kind), head_size + tail_size);
    if (head_size > 0)
        next = mempcpy(next, head, head_size);
    if (tail_size > 0)
        next = mempcpy(next, tail, tail_size);
    buffer_commit(buffer, next);
    return true;
}

void buffer_allow_signals(struct buffer *buffer, bool leaves)
{
    uint64_t signals = buffer->signals;
    buffer->blocks_signals = false;
    if (leaves)
        buffer_release(buffer);
    os_restore_signals(signals);
}

void buffer_recover(struct buffer *buffer)
{
    buffer->limit = NULL;
    /* What is held back will still be written, after the last whole record. */
    if (buffer->write_held)
        buffer_publish(buffer, buffer->records + (uint32_t)*buffer->fill, (uint32_t)(*buffer->fill >> 32));
    /* Not OBSERVERS_CALL: signals may be open, and a handler's events must not be hidden. */
    const struct observer *observer;
    FOR_EACH_OBSERVER(observer)
    if (observer->buffer_abandoned)
        observer->buffer_abandoned(buffer);
    buffer->blocks_signals = false;
    buffer_release(buffer);
}

bool buffer_take(struct buffer *buffer, uint32_t thread_number, uint32_t tid)
{
    buffer->write_held = NULL;
    end_block(buffer);
    buffer_recover(buffer);
    buffer->block_count = 0;
    buffer->thread_number = thread_number;
    buffer->tid = tid;
    const struct observer *observer;
    FOR_EACH_OBSERVER(observer)
    if (observer->buffer_taken && !observer->buffer_taken(buffer))
        return output_fail(-ENOMEM);
    return true;
}

void buffer_forget_all(void)
{
    buffer_count = 0;
    storage_forget_all();
    sealer_forget_users();
}

void buffer_free(struct buffer *buffer)
{
    if (buffer)
        OBSERVERS_CALL(buffer_released, buffer);
    memory_free(buffer, sizeof *buffer);
}
