#include "recorder/store/file/sealer.h"

#include <errno.h>

#define ZSTD_STATIC_LINKING_ONLY
#include <string.h>
#include <zstd.h>

#include "recorder/base/checksum.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/store/file/output.h"

enum {
    LEVEL = 1,
    /* Measured on recordings: a sixth quicker than the level's own values, and no larger. */
    HASH_LOG = 13,
    SHORTEST_MATCH = 7,
    /* Records that shrink by less than a quarter take ten times as long to compress fully as hastily. */
    HASTY_ACCELERATION = 4,
    HASTY_BLOCKS = 15,
    /* Where haste saves less than this share, the rest of those blocks are not worth zstd's second copy. */
    LEAST_HASTY_SHARE = 32,
    /* Compresses a block of calls in a quarter of the time, to 1.75 bytes an event instead of 0.3. */
    LIGHT_ACCELERATION = 512,
    LEAST_LIGHT_SHARE = 8, /* as LEAST_HASTY_SHARE */
    JUDGED_FROM = 64 << 10,
    SEALER_COUNT = 8,
    STACK_SIZE = 128 << 10, /* also for a signal handler, where a seccomp filter forbids blocking it */
    HEADERS_SIZE = sizeof(struct chunk_header) + sizeof(struct sealed_header),
    USUAL_CHUNK_SIZE = HEADERS_SIZE + ZSTD_COMPRESSBOUND(SEALER_USUAL_SIZE),
    RAW_FRAME_DESCRIPTOR = 0xa0, /* one segment, whose size follows in four bytes */
    RAW_BLOCK_HEADER_SIZE = 3
};

struct sealer {
    struct os_lock lock;
    uint8_t *memory; /* the stack, then the chunk */
    ZSTD_CCtx *context;
};

struct task {
    const struct seal_job *job;
    struct sealer *sealer;
    uint8_t *chunk;
    bool stored;
};

static struct sealer sealers[SEALER_COUNT];

static ZSTD_CCtx *make_context(void)
{
    size_t size = 0;
    for (size_t block = CPU_LEAST_PAGE_SIZE; block <= BLOCK_MAX_RECORD_BYTES; block *= 2) {
        size_t needed = ZSTD_estimateCCtxSize_usingCParams(ZSTD_getCParams(LEVEL, block, 0));
        size = needed > size ? needed : size;
    }
    void *workspace = memory_allocate(size);
    ZSTD_CCtx *context = workspace ? ZSTD_initStaticCCtx(workspace, size) : NULL;
    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, HASH_LOG);
        ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, SHORTEST_MATCH);
    }
    return context;
}

static size_t put_raw_frame(uint8_t *frame, const uint8_t *records, uint32_t size)
{
    const uint32_t magic = ZSTD_MAGICNUMBER;
    uint8_t *next = mempcpy(frame, &magic, sizeof magic);
    *next++ = RAW_FRAME_DESCRIPTOR;
    next = mempcpy(next, &size, sizeof size);
    for (uint32_t done = 0, part; done < size; done += part) {
        part = size - done < ZSTD_BLOCKSIZE_MAX ? size - done : ZSTD_BLOCKSIZE_MAX;
        uint32_t header = part << 3 | (done + part == size);
        next = mempcpy(mempcpy(next, &header, RAW_BLOCK_HEADER_SIZE), records + done, part);
    }
    return (size_t)(next - frame);
}

/* Gives 0 or one of zstd's errors where the frame has to be raw. */
static size_t put_packed_frame(ZSTD_CCtx *context, uint8_t *frame, const struct seal_job *job)
{
    uint32_t size = job->record_bytes;
    struct seal_effort *effort = job->effort;
    bool is_hasty = effort->hasty_blocks > 0;
    effort->hasty_blocks -= is_hasty;
    if (is_hasty && effort->is_futile)
        return 0;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    int acceleration = is_hasty ? HASTY_ACCELERATION : 0;
    ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength,
                           job->packs_lightly ? LIGHT_ACCELERATION : acceleration);
    size_t packed = ZSTD_compress2(context, frame, ZSTD_COMPRESSBOUND(size), job->records, size);
    if (size >= JUDGED_FROM && job->packs_lightly)
        *effort = packed > size - size / LEAST_LIGHT_SHARE ? (struct seal_effort){HASTY_BLOCKS, true}
                                                           : (struct seal_effort){0};
    else if (size >= JUDGED_FROM && is_hasty)
        effort->is_futile = packed > size - size / LEAST_HASTY_SHARE;
    else if (size >= JUDGED_FROM && packed > size - size / 4)
        *effort = (struct seal_effort){HASTY_BLOCKS, false};
    return packed;
}

static size_t put_frame(struct sealer *sealer, uint8_t *frame, const struct seal_job *job)
{
    if (!sealer->context && (sealer == sealers || !memory_is_short()))
        sealer->context = make_context();
    size_t packed = sealer->context ? put_packed_frame(sealer->context, frame, job) : 0;
    return packed && !ZSTD_isError(packed) ? packed : put_raw_frame(frame, job->records, job->record_bytes);
}

static void seal(void *argument)
{
    struct task *task = argument;
    const struct seal_job *job = task->job;
    struct chunk_header *chunk = (struct chunk_header *)task->chunk;
    struct sealed_header *sealed = (struct sealed_header *)(chunk + 1);
    size_t size = HEADERS_SIZE + put_frame(task->sealer, task->chunk + HEADERS_SIZE, job);
    sealed->record_bytes = job->record_bytes;
    sealed->block = *job->block;
    sealed->checksum = checksum_many_bytes(CHECKSUM_SEED, &sealed->record_bytes,
                                           size - sizeof *chunk - sizeof sealed->checksum);
    output_label_chunk(chunk, CHUNK_BLOCK, job->buffer_number, size);
    task->stored = job->store(job->context, chunk, size);
}

static bool equip(struct sealer *sealer)
{
    if (!sealer->memory)
        sealer->memory = memory_allocate(STACK_SIZE + USUAL_CHUNK_SIZE);
    if (!sealer->memory)
        os_lock_release(&sealer->lock);
    return sealer->memory != NULL;
}

/* A free one if there is one, else whichever this thread can wait for. */
static struct sealer *take_sealer(void)
{
    size_t equipped = 0;
    for (; equipped < SEALER_COUNT; equipped++) {
        struct sealer *sealer = &sealers[equipped];
        if (equipped > 0 && !sealer->memory && memory_is_short())
            break;
        if (!os_lock_try(&sealer->lock))
            continue;
        if (equip(sealer))
            return sealer;
        break;
    }
    static _Atomic size_t turn;
    for (size_t i = 0, first = turn++; i < equipped; i++) {
        struct sealer *sealer = &sealers[(first + i) % equipped];
        if (os_lock_take(&sealer->lock) && equip(sealer))
            return sealer;
    }
    return NULL;
}

bool sealer_run(const struct seal_job *job)
{
    struct task task = {job, take_sealer(), NULL, false};
    if (!task.sealer)
        return output_fail(-ENOMEM);
    size_t large_size = HEADERS_SIZE + ZSTD_COMPRESSBOUND(job->record_bytes);
    bool is_large = job->record_bytes > SEALER_USUAL_SIZE;
    task.chunk = is_large ? memory_allocate(large_size) : task.sealer->memory + STACK_SIZE;
    if (task.chunk)
        os_call_on_stack(seal, &task, task.sealer->memory + STACK_SIZE);
    else
        output_fail(-ENOMEM);
    if (is_large)
        memory_free(task.chunk, large_size);
    os_lock_release(&task.sealer->lock);
    return task.stored;
}

void sealer_forget_users(void)
{
    for (size_t i = 0; i < SEALER_COUNT; i++) {
        /* Its user vanished in mid-work, so nothing in the context can be trusted. */
        if (sealers[i].lock.state)
            sealers[i].context = NULL;
        sealers[i].lock = (struct os_lock){0};
    }
}
