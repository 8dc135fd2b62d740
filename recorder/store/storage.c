#include "recorder/store/storage.h"

#include <errno.h>

#include "recorder/base/guarded_word.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/sealer.h"
#include "recorder/store/ring/stream.h"

enum {
    HEADERS_SIZE = sizeof(struct chunk_header) + sizeof(struct buffer_header),
    GROWTH_DELAY = 4, /* a size is earned by sealing this many times as much */
    GROWTH_BUDGET = 32 << 20,
    RING_SHARE_OF_ONE = 128,
    RING_SHARE_OF_ALL = 8,
    RING_SHARE_BEFORE_TINY = 4,
    USUAL_FIRST_CLASS = 2
};

/* The first two are for a ring with too many threads to give each a usual buffer. Two of the third fit in a
 * file's first page. Those past SEALER_USUAL_SIZE are for single large records. */
static const size_t sizes[] = {512,
                               768,
                               1856,
                               8 << 10,
                               32 << 10,
                               128 << 10,
                               SEALER_USUAL_SIZE,
                               1 << 20,
                               STORAGE_MAX_RECORD_SIZE + CPU_LARGEST_PAGE_SIZE};

enum { SIZE_COUNT = sizeof sizes / sizeof sizes[0] };

static struct pool {
    struct os_lock lock;
    struct listed_buffer *all;
    struct storage *free[SIZE_COUNT];
    uint32_t count;
    uint64_t bytes;
    bool cannot_grow;
} pool;

static size_t class_holding(size_t record_size)
{
    size_t class = 0;
    while (class < SIZE_COUNT - 1 && sizes[class] - HEADERS_SIZE < record_size)
        class ++;
    return class;
}

static size_t class_earned(uint64_t bytes_sealed)
{
    size_t largest = SEALER_USUAL_SIZE, class = USUAL_FIRST_CLASS;
    if (ring_is_on() && ring_limit / RING_SHARE_OF_ONE < largest)
        largest = ring_limit / RING_SHARE_OF_ONE;
    while (sizes[class + 1] <= largest && sizes[class + 1] * GROWTH_DELAY <= bytes_sealed)
        class ++;
    return class;
}

static bool ring_allows(size_t class)
{
    uint64_t share = class > USUAL_FIRST_CLASS ? RING_SHARE_OF_ALL : RING_SHARE_BEFORE_TINY;
    return !ring_is_on() || pool.free[class] ||
           (pool.bytes + sizes[class] <= ring_limit / share && ring_has_free_bytes());
}

static bool may_grow_to(size_t class)
{
    if (pool.free[class])
        return true;
    return ring_allows(class) && !pool.cannot_grow &&
           pool.bytes + sizes[class] <= (output_is_allowed() ? GROWTH_BUDGET : OUTPUT_SPARE_SIZE / 8);
}

static int make(size_t size, struct storage **made)
{
    struct storage *storage = memory_allocate(sizeof *storage);
    uint64_t offset;
    long address = storage ? output_map_chunk(size, &offset) : -ENOMEM;
    if (address < 0) {
        memory_free(storage, sizeof *storage);
        return (int)address;
    }
    struct chunk_header *chunk = (struct chunk_header *)address;
    *storage = (struct storage){.header = (struct buffer_header *)(chunk + 1),
                                .capacity = size - HEADERS_SIZE,
                                .number = pool.count++};
    storage->header->sealed_count = guarded_pack(0);
    output_label_chunk(chunk, CHUNK_BUFFER, storage->number, size);
    image_status()->buffer_count = guarded_pack(pool.count);
    storage->listed = (struct listed_buffer){pool.all, chunk};
    __atomic_store_n(&pool.all, &storage->listed, __ATOMIC_RELEASE);
    pool.bytes += size;
    *made = storage;
    return 0;
}

static int take(size_t class, struct storage **taken)
{
    if (!pool.free[class])
        return make(sizes[class], taken);
    *taken = pool.free[class];
    pool.free[class] = (*taken)->next_free;
    return 0;
}

struct storage *storage_for(struct storage *present, size_t record_size, uint64_t bytes_sealed)
{
    size_t needed = class_holding(record_size), earned = class_earned(bytes_sealed);
    size_t held = present ? class_holding(present->capacity) : 0;
    bool will_do = present && held >= needed;
    if (will_do && held >= earned)
        return present;
    struct storage *storage = present;
    int error = -EDEADLK;
    if (os_lock_take(&pool.lock)) {
        if (!will_do)
            error = take(needed < USUAL_FIRST_CLASS && ring_allows(USUAL_FIRST_CLASS) ? USUAL_FIRST_CLASS
                                                                                      : needed,
                         &storage);
        else if (may_grow_to(held + 1))
            pool.cannot_grow |= take(held + 1, &storage) != 0;
        if (present && storage != present) {
            present->next_free = pool.free[held];
            pool.free[held] = present;
        }
        os_lock_release(&pool.lock);
    }
    if (will_do || !error)
        return storage;
    output_fail(error);
    return NULL;
}

struct listed_buffer *const *storage_list(void)
{
    return &pool.all;
}

void storage_forget_all(void)
{
    pool = (struct pool){0};
}
