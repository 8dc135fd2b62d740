#include "recorder/heap/sampling.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/hash.h"
#include "recorder/base/random.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"

#define LN_2_FRACTION UINT64_C(0xb17217f7) /* ln 2, in units of 2^-32 */

enum { FRACTION_BITS = 32, BUCKET_SIZE = 8, FIRST_LEVEL_BITS = 9, LEVEL_COUNT = 11 };

_Atomic uint64_t sampling_interval;
__thread uint64_t sampling_countdown;
__thread uint64_t sampling_picked_under;
bool sampling_filters_frees;
_Atomic uint8_t sampling_filter[SAMPLING_FILTER_SIZE];

static _Atomic uint64_t seed;
static __thread uint64_t drawn_under;

/* The picked blocks. Each level has four times the buckets of the one before, and takes what overflows it. */
static _Atomic uint64_t *_Atomic levels[LEVEL_COUNT];

/* -log2(random / 2^64) in fixed point. No floating point: that would raise flags that the target can test. */
static uint64_t negative_log2(uint64_t random)
{
    unsigned zeros = (unsigned)__builtin_clzll(random | 1);
    uint64_t mantissa = (random | 1) << zeros, fraction = 0;
    for (unsigned bit = 0; bit < FRACTION_BITS; bit++) {
        uint64_t square = (uint64_t)((unsigned __int128)mantissa * mantissa >> 64), carried = square >> 63;
        fraction = fraction << 1 | carried;
        mantissa = square << !carried;
    }
    return ((uint64_t)(zeros + 1) << FRACTION_BITS) - fraction;
}

uint64_t sampling_gap(uint64_t interval, uint64_t random)
{
    uint64_t logarithm =
        (uint64_t)((unsigned __int128)negative_log2(random) * LN_2_FRACTION >> FRACTION_BITS);
    unsigned __int128 gap = (unsigned __int128)logarithm * interval >> FRACTION_BITS;
    return gap >= INT64_MAX ? INT64_MAX : (uint64_t)gap + 1;
}

static void draw_countdown(void)
{
    uint64_t state = seed++;
    drawn_under = sampling_interval;
    sampling_countdown = sampling_gap(drawn_under, random_next(&state));
}

bool sampling_picks(size_t size)
{
    if (!sampling_countdown) {
        draw_countdown();
        if (sampling_skips(size))
            return false;
    }
    sampling_picked_under = drawn_under;
    draw_countdown();
    return true;
}

static size_t level_bytes(unsigned level)
{
    return BUCKET_SIZE * sizeof(uint64_t) << (FIRST_LEVEL_BITS + 2 * level);
}

static bool replace_in_level(unsigned level, uint64_t key, uint64_t old, uint64_t new)
{
    size_t index = hash_index(key, FIRST_LEVEL_BITS + 2 * level);
    _Atomic uint64_t *bucket = levels[level] + index * BUCKET_SIZE;
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        uint64_t expected = old;
        if (atomic_load_explicit(&bucket[i], memory_order_relaxed) == old &&
            atomic_compare_exchange_strong(&bucket[i], &expected, new))
            return true;
    }
    return false;
}

static bool make_level(unsigned level)
{
    _Atomic uint64_t *absent = NULL, *made = memory_allocate(level_bytes(level));
    if (made && !atomic_compare_exchange_strong(&levels[level], &absent, made))
        memory_free((void *)made, level_bytes(level));
    return levels[level] != NULL;
}

/* A count that has reached its limit stays there. */
static void change_filter(uintptr_t address, int change)
{
    _Atomic uint8_t *count = sampling_filter_of(address);
    for (uint8_t seen = *count; seen != UINT8_MAX;)
        if (atomic_compare_exchange_weak(count, &seen, (uint8_t)(seen + change)))
            return;
}

static uint64_t key_of(uintptr_t address, bool is_pool)
{
    return address ^ (uint64_t)is_pool << 63;
}

bool sampling_remember(uintptr_t address, bool is_pool)
{
    uint64_t key = key_of(address, is_pool);
    for (unsigned level = 0; level < LEVEL_COUNT && (levels[level] || make_level(level)); level++) {
        if (replace_in_level(level, key, 0, key)) {
            change_filter(address, 1);
            return true;
        }
    }
    output_fail(-ENOMEM);
    return false;
}

bool sampling_forget(uintptr_t address, bool is_pool)
{
    uint64_t key = key_of(address, is_pool);
    for (unsigned level = 0; level < LEVEL_COUNT && levels[level]; level++) {
        if (replace_in_level(level, key, key, 0)) {
            change_filter(address, -1);
            return true;
        }
    }
    return false;
}

void sampling_start(void)
{
    sampling_interval = image_settings.sample_interval;
    sampling_filters_frees = sampling_interval != 0;
    sampling_countdown = sampling_picked_under = 0;
    if (image_settings.sample_interval || image_settings.max_size)
        seed = os_random();
}

void sampling_forget_all(void)
{
    if (levels[0])
        memset((void *)sampling_filter, 0, sizeof sampling_filter);
    for (unsigned level = 0; level < LEVEL_COUNT; level++)
        memory_clear_pages((void *)levels[level], level_bytes(level));
}
