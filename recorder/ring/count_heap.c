/* What the ring does at each allocation and free. */
#include <sys/single_threaded.h>

#include "recorder/buffer/definitions.h"
#include "recorder/image/image.h"
#include "recorder/ring/history.h"
#include "recorder/ring/live_table.h"
#include "recorder/ring/state.h"
#include "recorder/ring/tally.h"

enum { LEAST_FALLBACK_INTERVAL = 512 << 10, FALLBACK_FACTOR = 8 };

uint64_t ring_sample_interval(void)
{
    return atomic_load_explicit(&ring.sample_interval, memory_order_relaxed);
}

void ring_note_resident(uint64_t bytes)
{
    ring.resident_bytes = bytes;
}

void ring_ask_for_sampling(void)
{
    ring.wants_sampling = true;
    if (!ring_sample_interval())
        ring.next_point_ticks = 0;
}

static void go_over_to_sampling(void)
{
    uint64_t none = 0, interval = FALLBACK_FACTOR * image_settings.sample_interval;
    interval = interval > LEAST_FALLBACK_INTERVAL ? interval : LEAST_FALLBACK_INTERVAL;
    uint8_t fields[2 * VARINT_MAX_SIZE], *end = put_varint(put_varint(fields, clock_ticks()), interval);
    if (atomic_compare_exchange_strong(&ring.sample_interval, &none, interval))
        definitions_write_extended(RING_SAMPLING, fields, (size_t)(end - fields), NULL, 0);
}

/* Sampling begins here, right after an allocation, because that is when the heap recorder looks for it. */
static __attribute__((noinline)) void do_what_is_due(void)
{
    uint64_t signals = os_block_signals();
    if (ring_lock()) {
        history_add_point();
        ring_unlock();
    }
    if (ring.wants_sampling)
        go_over_to_sampling();
    os_restore_signals(signals);
}

static inline double weight_of(const struct ring_block *block)
{
    uint64_t interval = block->first_interval ? image_settings.sample_interval : ring_sample_interval();
    return likely(interval == 0) ? 1 : ring_weight(block->size, interval);
}

/* Returns the new sum. */
static inline int64_t add_live_bytes(int64_t change)
{
    int64_t before = change;
    if (__libc_single_threaded)
        __asm__ volatile("xaddq %0, %1" : "+r"(before), "+m"(*(int64_t *)&ring.live.bytes) : : "cc");
    else
        before = atomic_fetch_add_explicit(&ring.live.bytes, change, memory_order_relaxed);
    return before + change;
}

static inline void note_peak(int64_t bytes, uint64_t ticks)
{
    int64_t peak = atomic_load_explicit(&ring.live.peak_bytes, memory_order_relaxed);
    if (bytes <= peak)
        return;
    while (!atomic_compare_exchange_weak(&ring.live.peak_bytes, &peak, bytes) && bytes > peak)
        continue;
    atomic_store_explicit(&ring.live.peak_ticks, ticks, memory_order_relaxed);
}

static inline double *amounts_of(struct buffer *buffer, const struct ring_block *block)
{
    if (unlikely(!tally_has_room(buffer, 1)) && !tally_provide(buffer, 1))
        return NULL;
    struct ring_tally *tally = buffer->tally;
    /* Not sealed here: the other half of a realloc may be in this block, and not counted yet. */
    if (unlikely(totals_count(&tally->totals) >= tally->full_count))
        buffer->limit = NULL;
    return totals_entry(&tally->totals, block->stack | (block->is_pool ? TOTALS_POOL : 0))->heap;
}

bool ring_take_block(uint64_t address, bool is_pool, struct ring_block *block)
{
    return live_table_take(address, is_pool, block) &&
           block->resets == control_resets_of(guarded_value(
                                atomic_load_explicit(image_gate.control, memory_order_relaxed)));
}

static inline void remember(uint64_t address, const struct ring_block *block)
{
    static _Atomic bool has_told;
    enum live_table_result result = live_table_add(address, block);
    if (likely(result == LIVE_TABLE_ADDED))
        return;
    ring_ask_for_sampling();
    if (result == LIVE_TABLE_FULL && !atomic_exchange(&has_told, true))
        image_note_problem(
            true, "even sampled, its live blocks outgrew LIBTRACE_MAX_SIZE; some frees were not seen");
}

void ring_restore_block(uint64_t address, const struct ring_block *block)
{
    remember(address, block);
}

void ring_count_free(struct buffer *buffer, const struct ring_block *block)
{
    double *amounts = amounts_of(buffer, block), weight = weight_of(block);
    if (unlikely(!amounts))
        return;
    ring_add_live(amounts, -1, block->size, weight);
    buffer->tally->block_change--;
    add_live_bytes(-(int64_t)((double)block->size * weight));
}

void ring_count_allocation(struct buffer *buffer, uint64_t address, uint64_t size, uint32_t stack,
                           bool is_reallocation, bool is_pool)
{
    struct ring_block block;
    /* An address that is still live was freed unseen. */
    if (unlikely(ring_take_block(address, is_pool, &block)))
        ring_count_free(buffer, &block);
    block = (struct ring_block){size, stack, tally_resets_of(buffer), is_pool, ring_sample_interval() == 0};
    double *amounts = amounts_of(buffer, &block), weight = weight_of(&block);
    if (unlikely(!amounts))
        return;
    remember(address, &block);
    ring_add_allocation(amounts, size, weight, is_reallocation);
    buffer->tally->block_change++;
    note_peak(add_live_bytes((int64_t)((double)size * weight)), buffer->ticks);
    if (unlikely(buffer->ticks >= atomic_load_explicit(&ring.next_point_ticks, memory_order_relaxed)))
        do_what_is_due();
}
