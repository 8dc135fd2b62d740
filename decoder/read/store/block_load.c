#include "decoder/read/store/block_load.h"

#include <zstd.h>

#include "recorder/base/checksum.h"
#include "recorder/base/chunk_check.h"

#include "decoder/base/out_of_memory.h"

enum {
    AHEAD_LEAST_BYTES = 32 << 10,
    AHEAD_HELD_BYTES = 128 << 20,
    WORKER_LIMIT = 4 /* one core decodes no more than these can decompress */
};

/* All the threads of a recording that overlap in time each hold one block. */
#define HELD_BYTES_LIMIT (UINT64_C(4) << 30)

enum load_phase { LOAD_WAITING, LOAD_WORKING, LOAD_DONE };

struct block_load {
    struct block block;
    uint8_t *stored, *records;
    const char *fault;
    enum load_phase phase;
};

static GMutex phase_lock;
static GCond phase_changed;

static void free_context(void *context)
{
    ZSTD_freeDCtx(context);
}

static ZSTD_DCtx *context_of_thread(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_context);
    if (!g_private_get(&key))
        g_private_set(&key, ZSTD_createDCtx());
    if (!g_private_get(&key))
        out_of_memory();
    return g_private_get(&key);
}

static const char *check_open(struct block_load *load)
{
    const struct block *block = &load->block;
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, &block->header, sizeof block->header);
    if (checksum_bytes(checksum, load->stored, block->stored_bytes) != block->checksum)
        return "changed while it was being read";
    load->records = g_steal_pointer(&load->stored);
    return NULL;
}

static const char *decompress(struct block_load *load)
{
    const struct block *block = &load->block;
    const size_t header_size = sizeof(struct sealed_header);
    if (!leading_checksum_holds(load->stored, block->stored_bytes))
        return "fails its checksum";
    if (memcmp(load->stored + offsetof(struct sealed_header, block), &block->header, sizeof block->header) !=
        0)
        return "changed while it was being read";
    load->records = g_malloc(block->record_bytes + 1);
    size_t size = ZSTD_decompressDCtx(context_of_thread(), load->records, block->record_bytes,
                                      load->stored + header_size, block->stored_bytes - header_size);
    g_clear_pointer(&load->stored, g_free);
    return size == block->record_bytes ? NULL : "cannot be decompressed";
}

/* Does the work unless another thread has taken it. */
static void work(struct block_load *load)
{
    g_mutex_lock(&phase_lock);
    bool is_ours = load->phase == LOAD_WAITING;
    if (is_ours)
        load->phase = LOAD_WORKING;
    g_mutex_unlock(&phase_lock);
    if (!is_ours)
        return;
    load->fault = load->block.is_open ? check_open(load) : decompress(load);
    g_mutex_lock(&phase_lock);
    load->phase = LOAD_DONE;
    g_cond_broadcast(&phase_changed);
    g_mutex_unlock(&phase_lock);
}

static void clear_load(void *pointer)
{
    struct block_load *load = pointer;
    g_free(load->stored);
    g_free(load->records);
}

static void work_and_release(void *load, void *unused)
{
    (void)unused;
    out_of_memory_watch_thread();
    work(load);
    g_atomic_rc_box_release_full(load, clear_load);
}

/* NULL where there is one core, or no thread can be started. */
static GThreadPool *workers(void)
{
    static GThreadPool *pool;
    static bool tried;
    int count = tried ? 0 : MIN((int)g_get_num_processors() - 1, WORKER_LIMIT);
    g_autoptr(GError) failure = NULL;
    /* An exclusive pool starts its threads now, and can say that it failed to. */
    if (count > 0)
        pool = g_thread_pool_new(work_and_release, NULL, count, true, &failure);
    if (failure && pool)
        g_thread_pool_free(g_steal_pointer(&pool), true, true);
    tried = true;
    return pool;
}

bool block_is_worth_loading_ahead(const struct run *run, const struct block *block)
{
    return !block->is_open && block->record_bytes >= AHEAD_LEAST_BYTES &&
           run->held_bytes < AHEAD_HELD_BYTES && workers();
}

static uint64_t held_bytes(const struct block *block)
{
    return MIN(block->record_bytes, BLOCK_MAX_RECORD_BYTES);
}

static const char *read_stored(const struct run *run, struct block_load *load)
{
    const struct block *block = &load->block;
    if (block->record_bytes > BLOCK_MAX_RECORD_BYTES)
        return "claims more than the 16 MiB of records that a block can have";
    if (run->held_bytes > HELD_BYTES_LIMIT)
        return "is past the limit of 4 GiB of blocks that overlap in time";
    load->stored = g_malloc(block->stored_bytes + 1);
    if (block->copy) {
        memcpy(load->stored, block->copy, block->stored_bytes);
        return NULL;
    }
    uint64_t position =
        block->position + sizeof(struct chunk_header) + (block->is_open ? sizeof(struct buffer_header) : 0);
    size_t size = storage_read(block->storage, position, load->stored, block->stored_bytes);
    return size < block->stored_bytes ? "is cut short" : NULL;
}

struct block_load *block_load_begin(struct run *run, const struct block *block, bool ahead)
{
    struct block_load *load = g_atomic_rc_box_new0(struct block_load);
    load->block = *block;
    run->source.recording->blocks_read += block->header.channel == CHANNEL_EVENTS;
    run->held_bytes += held_bytes(block);
    if ((load->fault = read_stored(run, load)))
        load->phase = LOAD_DONE;
    else if (ahead)
        g_thread_pool_push(workers(), g_atomic_rc_box_acquire(load), NULL);
    return load;
}

const uint8_t *block_load_finish(struct block_load *load, const char **fault)
{
    work(load);
    g_mutex_lock(&phase_lock);
    while (load->phase != LOAD_DONE)
        g_cond_wait(&phase_changed, &phase_lock);
    g_mutex_unlock(&phase_lock);
    *fault = load->fault;
    return load->fault ? NULL : load->records;
}

void block_load_end(struct run *run, struct block_load *load)
{
    if (!load)
        return;
    run->held_bytes -= held_bytes(&load->block);
    g_atomic_rc_box_release_full(load, clear_load);
}
