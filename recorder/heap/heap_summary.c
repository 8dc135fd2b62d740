#include "recorder/heap/heap_summary.h"

#include <stdatomic.h>
#include <string.h>

#include "float_state.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/heap_amounts.h"
#include "recorder/base/sample_weight.h"
#include "recorder/base/varint.h"
#include "recorder/heap/amounts.h"
#include "recorder/heap/heap_counting.h"
#include "recorder/heap/history.h"
#include "recorder/heap/sampling.h"
#include "recorder/os/clock.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"
#include "recorder/store/ring/ring.h"
#include "recorder/store/ring/summary.h"

enum { LEAST_FALLBACK_INTERVAL = 512 << 10, FALLBACK_FACTOR = 8 };

/* When the live blocks outgrow their table, allocations are sampled from then on. */
static struct {
    _Atomic bool is_wanted;
    _Atomic uint64_t interval; /* 0 until it has begun */
} fallback;

struct live_bytes heap_live_bytes;
_Atomic bool heap_summary_is_outgrown;

/* As of the blocks that have been stored. These belong to whoever holds the ring's lock. */
static struct {
    struct totals totals;
    struct tally *tallies;
    int64_t live_blocks;
} stored;

static inline uint64_t fallback_interval(void)
{
    return atomic_load_explicit(&fallback.interval, memory_order_relaxed);
}

/* The first thread to come here sets the interval, and the first that can write to its buffer applies it. */
static __attribute__((noinline)) void fall_back_to_sampling(struct buffer *buffer)
{
    uint64_t none = 0, wanted = FALLBACK_FACTOR * image_settings.sample_interval, present = sampling_interval;
    wanted = wanted > LEAST_FALLBACK_INTERVAL ? wanted : LEAST_FALLBACK_INTERVAL;
    uint64_t signals = os_block_signals(), ticks = clock_ticks();
    if (atomic_compare_exchange_strong(&fallback.interval, &none, wanted))
        DEFINITIONS_WRITE_FIELDS(RING_SAMPLING, NULL, ticks, wanted);
    if (wanted > present && buffer_reserve(buffer, BUFFER_RESERVE) &&
        atomic_compare_exchange_strong(&sampling_interval, &present, wanted)) {
        uint8_t payload[VARINT_MAX_SIZE];
        sampling_countdown = 0;
        buffer_stamp(buffer, clock_ticks_after());
        buffer_write_extended(buffer, EXTENDED_SAMPLING, payload,
                              (size_t)(put_varint(payload, wanted) - payload), NULL, 0);
    }
    fallback.is_wanted = false;
    os_restore_signals(signals);
}

static void ask_for_sampling(void)
{
    if (!fallback_interval())
        heap_summary_is_outgrown = fallback.is_wanted = true;
}

static __attribute__((noinline)) void add_point(void)
{
    uint64_t signals = os_block_signals();
    if (ring_lock()) {
        history_add_point(&stored.totals, stored.tallies);
        ring_unlock();
    }
    os_restore_signals(signals);
}

static inline double *amounts_of(struct buffer *buffer, const struct live_block *block)
{
    struct heap_state *state = heap_state(buffer);
    if (unlikely(!tally_can_take(state->tally, 1, buffer_resets(buffer))) &&
        !tally_provide(&state->tally, &stored.tallies, 1, buffer_resets(buffer)))
        return NULL;
    /* Not sealed here: the other half of a realloc may be in this block, and not counted yet. */
    if (unlikely(tally_is_full(state->tally)))
        buffer->limit = NULL;
    struct totals *totals = &state->tally->totals;
    struct totals_entry *entry = totals_entry(totals, block->stack | (block->is_pool ? AMOUNTS_POOL : 0));
    if (!block->is_pool && heap_site_is_defined(state->coder, block->stack, block->size))
        state->coder->tallied[heap_site_slot(heap_site_key(block->stack, block->size))] =
            (uint16_t)(entry - totals->entries + 1);
    return entry->estimates;
}

bool heap_summary_forget_block(uint64_t address, bool is_pool, struct live_block *block)
{
    return live_table_take(address, is_pool, block) &&
           block->resets == control_resets_of(guarded_value(
                                atomic_load_explicit(recording_gate.control, memory_order_relaxed)));
}

void heap_summary_remember_block(uint64_t address, const struct live_block *block)
{
    static _Atomic bool has_told;
    enum live_table_result result = live_table_add(address, block);
    if (likely(result == LIVE_TABLE_ADDED))
        return;
    ask_for_sampling();
    if (result == LIVE_TABLE_FULL && !atomic_exchange(&has_told, true))
        problem_note(true,
                     "even sampled, its live blocks outgrew LIBTRACE_MAX_SIZE; some frees were not seen");
}

enum change { FREED, ALLOCATED, REALLOCATED };

/* Returns the bytes that the block stands for. */
static ALWAYS_INLINE int64_t add_change(double *amounts, enum change change, uint64_t size, double weight)
{
    if (change == FREED)
        amounts_add_live(amounts, -1, size, weight);
    else
        amounts_add_allocation(amounts, size, weight, change == REALLOCATED);
    return (int64_t)((double)size * weight);
}

static __attribute__((noinline)) int64_t add_estimate(double *amounts, enum change change,
                                                      const struct live_block *block)
{
    uint64_t interval = block->first_interval ? image_settings.sample_interval : fallback_interval();
    return add_change(amounts, change, block->size, sample_weight(block->size, interval));
}

/* Without sampling the sums are whole numbers, so adding to them raises no flag. */
static ALWAYS_INLINE int64_t count_change(struct buffer *buffer, double *amounts, enum change change,
                                          const struct live_block *block)
{
    if (likely(!image_settings.sample_interval && !fallback_interval()))
        return add_change(amounts, change, block->size, 1);
    heap_state(buffer)->quick_mode = HEAP_QUICK_NEVER;
    struct float_state floats;
    float_state_hold(&floats);
    int64_t bytes = add_estimate(amounts, change, block);
    float_state_restore(&floats);
    return bytes;
}

void heap_summary_count_free(struct buffer *buffer, const struct live_block *block)
{
    double *amounts = amounts_of(buffer, block);
    if (likely(amounts))
        heap_count_out(buffer, count_change(buffer, amounts, FREED, block));
}

void heap_summary_count_allocation(struct buffer *buffer, unsigned kind, uint32_t stack, uint64_t address,
                                   uint64_t size)
{
    struct live_block block;
    bool is_pool = kind & HEAP_PLAIN_POOL;
    /* A signal handler has forked meanwhile, and the event is the parent's. */
    if (unlikely(buffer->image_id != image_id()))
        return;
    /* An address that is still live was freed unseen. */
    if (unlikely(heap_summary_forget_block(address, is_pool, &block)))
        heap_summary_count_free(buffer, &block);
    bool is_fallback = unlikely(fallback_interval()) && sampling_picked_under == fallback_interval();
    block = (struct live_block){size, stack, buffer_resets(buffer), is_pool, !is_fallback};
    double *amounts = amounts_of(buffer, &block);
    if (unlikely(!amounts))
        return;
    heap_summary_remember_block(address, &block);
    heap_count_in(buffer,
                  count_change(buffer, amounts, kind == HEAP_REALLOC ? REALLOCATED : ALLOCATED, &block));
    if (unlikely(buffer->ticks >= atomic_load_explicit(&history_due_ticks, memory_order_relaxed)))
        add_point();
    if (unlikely(atomic_load_explicit(&fallback.is_wanted, memory_order_relaxed)))
        fall_back_to_sampling(buffer);
}

void heap_write_any_counted_allocation(struct buffer *buffer, uint32_t stack, uint64_t address, uint64_t size)
{
    heap_write_allocation(buffer, HEAP_ALLOCATE, stack, address, size);
    heap_summary_allocated(buffer, HEAP_ALLOCATE, stack, address, size);
}

void heap_write_any_counted_free(struct buffer *buffer, unsigned slot, uint64_t address, uint64_t word)
{
    struct live_block block = live_table_small_block(word);
    if ((!word && !live_table_take(address, false, &block)) || block.resets != buffer_resets(buffer))
        return;
    heap_write_freed_block(buffer, block.stack, block.size, block.first_interval);
    heap_append_event(buffer, heap_state(buffer)->coder, HEAP_FREE, slot, address);
    heap_summary_count_free(buffer, &block);
}

static bool start(uint64_t limit)
{
    memset(&heap_live_bytes, 0, sizeof heap_live_bytes);
    memset(&fallback, 0, sizeof fallback);
    memset(&stored, 0, sizeof stored);
    heap_summary_is_outgrown = false;
    history_forget();
    history_start();
    if (!image_is_attaching && live_table_empty())
        return true;
    return live_table_start(image_settings.recorded & RECORDED_HEAP ? limit : 0,
                            !image_settings.sample_interval);
}

static void release(void)
{
    totals_deinit(&stored.totals);
    history_release();
    live_table_start(0, false);
}

static void reset(void)
{
    totals_clear(&stored.totals);
    history_start();
    heap_live_bytes.sum = stored.live_blocks = 0;
    heap_live_bytes.peak_bytes = 0;
}

static bool add_block(struct buffer *buffer)
{
    struct heap_state *state = heap_state(buffer);
    if (!state->tally)
        return true;
    bool counts = state->tally->resets == ring_resets(), has_memory = true;
    for (uint32_t index = 0; counts && index < totals_count(&state->tally->totals); index++)
        has_memory &= amounts_add(&stored.totals, &state->tally->totals.entries[index]);
    stored.live_blocks += counts ? state->live_block_change : 0;
    if (stored.live_blocks > (int64_t)live_table_capacity())
        ask_for_sampling();
    state->live_block_change = 0;
    tally_restart(state->tally, 0);
    return has_memory;
}

static size_t entry_count(void)
{
    return totals_count(&stored.totals);
}

static size_t most_bytes(void)
{
    return 2 * (size_t)VARINT_MAX_SIZE + history_size() + entry_count() * AMOUNTS_MAX_SIZE + 1;
}

static uint8_t *write_section(uint8_t *next, enum checkpoint_section section)
{
    if (section == CHECKPOINT_PEAKS)
        return put_varint(put_varint(next, heap_live_bytes.peak_bytes), heap_live_bytes.peak_ticks);
    if (section == CHECKPOINT_HISTORY)
        return history_write(next);
    for (size_t index = 0; index < entry_count(); index++)
        next = amounts_encode(next, &stored.totals.entries[index]);
    *next++ = 0;
    return next;
}

const struct summary heap_summary = {start, release,     reset,      add_block,
                                     NULL,  entry_count, most_bytes, write_section};
