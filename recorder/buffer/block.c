/* A buffer's slow paths. Each step leaves the file readable, as the process may be killed after any of them.
 */
#include "recorder/buffer/block.h"

#include <errno.h>
#include <sys/mman.h>

#include "recorder/buffer/storage.h"
#include "recorder/buffer/thread.h"
#include "recorder/image/image.h"
#include "recorder/os/memory.h"
#include "recorder/output/output.h"
#include "recorder/output/sealer.h"
#include "recorder/ring/ring.h"

enum {
    DENSE_TICKS_PER_BYTE = 128,
    CLEARED_BY_HAND = 64 << 10 /* larger scratch goes back to the system instead */
};

static _Atomic uint32_t buffer_count;

struct buffer *block_new_buffer(struct thread *thread, uint8_t level)
{
    struct buffer *buffer = memory_allocate(sizeof *buffer);
    if (!buffer) {
        output_fail(-ENOMEM);
        return NULL;
    }
    buffer->next = (uint8_t *)BUFFER_ROOM;
    buffer->thread = thread;
    buffer->level = level;
    buffer->number = buffer_count++;
    buffer->image_id = image_id();
    return buffer;
}

static bool store(void *context, const void *chunk, size_t size)
{
    struct buffer *buffer = context;
    if (buffer->thread && ring_is_on())
        return ring_store_block(buffer, chunk, size);
    int error = output_write(output_take(size, CHUNK_ALIGNMENT), chunk, size);
    return !error || output_fail(error);
}

/* Packing such a block well would add a quarter to the cost of its calls. A ring needs the room more. */
static bool is_dense_with_calls(const struct buffer *buffer, uint32_t size)
{
    uint64_t ticks = buffer->ticks - buffer->storage->header->block.start.ticks;
    return buffer->call_coder.plain_stack && size > SEALER_USUAL_SIZE / 2 &&
           ticks / size < DENSE_TICKS_PER_BYTE;
}

static bool end_block(struct buffer *buffer)
{
    buffer->limit = NULL;
    struct storage *storage = buffer->storage;
    if (!storage)
        return true;
    struct buffer_header *header = storage->header;
    uint32_t size = (uint32_t)header->fill;
    if (size > 0) {
        struct seal_job job = {
            &header->block,        buffer->records, size,   storage->number,
            &buffer->hasty_blocks, store,           buffer, is_dense_with_calls(buffer, size)};
        if (!sealer_run(&job))
            return false;
        header->sealed_count = guarded_pack(++storage->sealed_count);
        buffer->block_count++;
        buffer->bytes_sealed += size;
    }
    header->fill = 0;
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
        .order = buffer->thread ? buffer->block_count : 0,
        .thread = buffer->thread ? buffer->thread->number : 0,
        .tid = buffer->thread ? buffer->thread->tid : 0,
        .pid = status->identity.pid,
        .channel = buffer->thread ? CHANNEL_EVENTS : CHANNEL_DEFINITIONS,
        .level = buffer->level,
        .start = clock_anchor_now(),
    };
    guarded_unpack(buffer->control_seen, &header->block.control);
    buffer->thread_number = header->block.thread;
    buffer->ticks = header->block.start.ticks;
    buffer->time_is_due = true;
    memset(&buffer->call_coder, 0, sizeof buffer->call_coder);
    memset(&buffer->heap_coder, 0, sizeof buffer->heap_coder);
    buffer->fill = &header->fill;
    buffer->records = (uint8_t *)(header + 1);
    buffer_publish(buffer, buffer->records,
                   checksum_bytes(CHECKSUM_SEED, &header->block, sizeof header->block));
    buffer->limit = buffer->records + storage->capacity - BUFFER_ROOM;
}

bool buffer_seal_and_reserve(struct buffer *buffer, size_t size)
{
    if (size > BUFFER_MAX_RECORD_SIZE + BUFFER_ROOM) {
        image_note_lost_event();
        return false;
    }
    uint64_t signals = os_block_signals();
    struct storage *storage = NULL;
    /* The buffer is the parent's if a signal handler forked and came back here in the child. */
    if (image_settle_if_forked() && buffer->image_id == image_id() && end_block(buffer))
        storage = storage_for(buffer->storage, size, buffer->bytes_sealed);
    if (storage)
        begin_block(buffer, storage);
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

void *buffer_make_scratch(struct buffer *buffer, enum buffer_scratch which, size_t size)
{
    buffer->scratch_size[which] = size;
    buffer->scratch[which] = memory_allocate(size);
    if (!buffer->scratch[which])
        output_fail(-ENOMEM);
    return buffer->scratch[which];
}

static void clear_scratch(struct buffer *buffer, enum buffer_scratch which)
{
    void *scratch = buffer->scratch[which];
    size_t size = buffer->scratch_size[which];
    if (scratch && (size <= CLEARED_BY_HAND || os_call(SYS_madvise, scratch, size, MADV_DONTNEED) != 0))
        memset(scratch, 0, size);
}

void block_recover_buffer(struct buffer *buffer)
{
    buffer->limit = NULL;
    for (enum buffer_scratch which = 0; which < SCRATCH_COUNT; which++)
        clear_scratch(buffer, which);
    buffer->blocks_signals = false;
    buffer_release(buffer);
}

void block_reuse_buffer(struct buffer *buffer)
{
    end_block(buffer);
    block_recover_buffer(buffer);

    buffer->block_count = 0;
    buffer->tick_seen = 0;
    buffer->stamp_credit = buffer->until_stamp = 0;
}

void block_forget_buffers(void)
{
    buffer_count = 0;
    storage_forget_all();
    sealer_forget_users();
}
