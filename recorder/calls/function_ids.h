/* The frame ids and traits of the functions that are being called, by address: one or two loads, from any
 * thread. */
#ifndef RECORDER_CALLS_FUNCTION_IDS_H
#define RECORDER_CALLS_FUNCTION_IDS_H

#include <stdatomic.h>

#include "recorder/os/os.h"

enum { FUNCTION_INDEX_BITS = 14, FUNCTION_ID_BITS = 29, FUNCTION_INDEX_COUNT = 1 << FUNCTION_INDEX_BITS };

/* Those FUNCTION_ID_BITS hold a frame id and, above it, what the settings make of the function. The first
 * tier takes only functions without traits. */
enum function_trait {
    FUNCTION_FRAME_MASK = (1 << 25) - 1,
    FUNCTION_LEFT_OUT = 1 << 25,     /* by --functions; it has no frame id */
    FUNCTION_WATCHED = 1 << 26,      /* by --keep-slowest */
    FUNCTION_ALWAYS_TIMED = 1 << 27, /* under --min-time, it never becomes... */
    FUNCTION_UNTIMED = 1 << 28,      /* ...one whose calls do not read the clock */
};

/* The index and the bits above the id together give the whole address, so a slot is one word. Each index has
 * a second slot, for a second address. */
extern INTERNAL _Atomic uint64_t function_id_slots[2][FUNCTION_INDEX_COUNT];

static inline size_t function_id_index(uintptr_t function)
{
    return (function ^ function >> FUNCTION_INDEX_BITS) & (FUNCTION_INDEX_COUNT - 1);
}

static inline uint64_t function_id_key(uintptr_t function)
{
    return function >> FUNCTION_INDEX_BITS << FUNCTION_ID_BITS;
}

/* With its traits. 0 if it is not known at once. */
static inline uint32_t function_id_known(uintptr_t function)
{
    size_t index = function_id_index(function);
    uint64_t key = function_id_key(function);
    uint64_t id = atomic_load_explicit(&function_id_slots[0][index], memory_order_acquire) ^ key;
    if (unlikely(id >> FUNCTION_ID_BITS))
        id = atomic_load_explicit(&function_id_slots[1][index], memory_order_acquire) ^ key;
    return id >> FUNCTION_ID_BITS ? 0 : (uint32_t)id;
}

/* Whether that is a change. Does nothing if it is not known at once. Uses no vector register. */
static inline bool function_id_set_untimed(uintptr_t function, bool is_untimed)
{
    bool has_changed = false;
    for (size_t side = 0; side < 2; side++) {
        _Atomic uint64_t *slot = &function_id_slots[side][function_id_index(function)];
        uint64_t old = atomic_load_explicit(slot, memory_order_relaxed);
        if (!((old ^ function_id_key(function)) >> FUNCTION_ID_BITS) &&
            !(old & FUNCTION_UNTIMED) == is_untimed)
            has_changed |= atomic_compare_exchange_strong(slot, &old, old ^ FUNCTION_UNTIMED);
    }
    return has_changed;
}

/* Defines the function if need be. 0 if that failed. */
uint32_t function_id_find(uintptr_t function);

struct loaded_module;
void function_ids_forget_module(struct loaded_module *module);
void function_ids_forget_parent(void);

#endif
