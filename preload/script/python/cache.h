/* Ids by 64-bit hash, for all threads and with no lock. A newer entry replaces an older one. */
#ifndef PRELOAD_SCRIPT_PYTHON_CACHE_H
#define PRELOAD_SCRIPT_PYTHON_CACHE_H

#include <stdatomic.h>
#include <stdint.h>

enum { ID_CACHE_BITS = 14 };

/* The key is stored mixed with its id, so that halves of two entries match no key. */
struct id_cache {
    struct id_cache_entry {
        _Atomic uint64_t check, id;
    } entries[1 << ID_CACHE_BITS];
};

/* 0 if it is not there. */
static inline uint32_t id_cache_get(struct id_cache *cache, uint64_t key)
{
    struct id_cache_entry *entry = &cache->entries[key >> (64 - ID_CACHE_BITS)];
    uint64_t id = atomic_load_explicit(&entry->id, memory_order_acquire);
    return likely((atomic_load_explicit(&entry->check, memory_order_relaxed) ^ id) == key) ? (uint32_t)id : 0;
}

static inline uint32_t id_cache_put(struct id_cache *cache, uint64_t key, uint32_t id)
{
    struct id_cache_entry *entry = &cache->entries[key >> (64 - ID_CACHE_BITS)];
    atomic_store_explicit(&entry->check, key ^ id, memory_order_relaxed);
    atomic_store_explicit(&entry->id, id, memory_order_release);
    return id;
}

#endif
