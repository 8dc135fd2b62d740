#include "recorder/coverage/counters.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "area_register.h"
#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/os/list.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/regions.h"

enum {
    MOST_AREAS = 1024,
    LARGEST_AREA = 64 << 20, /* of address space: room for the modules that are loaded later */
    SMALLEST_AREA = 4 << 20,
    MOST_BYTES = 256 << 20, /* of all threads' counters */
    MOST_PACKED_EXECS = 64, /* enough for a search of PATH; each that fails costs new regions */
    SHARE_OF_RING = 4,
    SHARE_OF_ADDRESS_LIMIT = 8,
    AREAS_IN_ADDRESS_LIMIT = 32
};

struct slot {
    uint32_t layout, count;
    uint32_t offset; /* of its region's first page */
    uint64_t key;
};

struct area {
    uint8_t *base;
    int32_t thread;       /* 0: none */
    uint32_t slots_ready; /* those that are regions of this image */
    bool is_sealed;       /* its regions have their checksums, or are packed */
};

static struct os_lock lock;
static struct area areas[MOST_AREAS];
static uint32_t area_count, area_limit, next_to_check;
static size_t area_size, used_size, used_at_end;
static LIST(struct slot) slots;
static int32_t process;
static bool has_noted_sharing;
static _Atomic uint32_t failed_execs;

static __thread uint8_t is_attached;
static __thread uint16_t own_area; /* from 1 */

int64_t counters_thread_flag_offset(void)
{
    return (char *)&is_attached - (char *)__builtin_thread_pointer();
}

static size_t slot_size(uint32_t count)
{
    return round_up(REGION_DATA_OFFSET + count * sizeof(uint64_t), os_page_size());
}

static bool map_private(uint8_t *address, size_t size)
{
    return os_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) > 0;
}

/* Where nothing is recorded any more, the code still needs somewhere to count. */
static bool map_slot(const struct area *area, const struct slot *slot)
{
    uint8_t *address = area->base + slot->offset;
    return (image_status() &&
            region_map(REGION_COUNTERS, slot->layout, slot->key, slot->count * sizeof(uint64_t), address)) ||
           map_private(address, slot_size(slot->count));
}

static bool map_slots(struct area *area)
{
    for (; area->slots_ready < slots.count; area->slots_ready++)
        if (!map_slot(area, &slots.items[area->slots_ready]))
            return false;
    return true;
}

static struct area *new_area(void)
{
    uint64_t most_bytes = image_settings.max_size ? image_settings.max_size / SHARE_OF_RING : MOST_BYTES;
    if (area_count >= area_limit || (area_count && (area_count + 1) * used_size > most_bytes))
        return NULL;
    long base =
        os_call(SYS_mmap, 0, area_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base < 0)
        return NULL;
    struct area *area = &areas[area_count];
    *area = (struct area){.base = (uint8_t *)base};
    if (!map_private(area->base, os_page_size()) || !map_slots(area))
        return NULL;
    os_call(SYS_madvise, base, os_page_size(), MADV_WIPEONFORK);
    area_count++;
    return area;
}

static uint8_t *counters_of(const struct area *area, const struct slot *slot)
{
    return area->base + slot->offset + REGION_DATA_OFFSET;
}

/* Counters keep their disk space while they are in use, or a full disk would raise SIGBUS in the target. */
static void seal(struct area *area, bool packs)
{
    area->base[COUNTERS_PROCESS_FLAG_OFFSET] = 0;
    for (const struct slot *slot = slots.items; slot < slots.items + area->slots_ready && !area->is_sealed;
         slot++) {
        uint8_t *data = counters_of(area, slot);
        if (packs && region_pack(data))
            map_private(area->base + slot->offset, slot_size(slot->count));
        else
            region_header_of(data)->contents = guarded_pack(
                UINT64_C(1) << 32 | checksum_bytes(CHECKSUM_SEED, data, slot->count * sizeof(uint64_t)));
    }
    area->is_sealed = true;
}

/* What was packed stays so, and counting goes on from 0 in a new region. */
static void unseal(struct area *area)
{
    for (const struct slot *slot = slots.items; slot < slots.items + area->slots_ready && area->is_sealed;
         slot++) {
        if (region_move_packed(counters_of(area, slot)))
            map_slot(area, slot);
        else
            region_header_of(counters_of(area, slot))->contents = guarded_pack(0);
    }
    area->is_sealed = false;
    area->base[COUNTERS_PROCESS_FLAG_OFFSET] = 1;
}

/* A thread may run rewritten code after every hook for its end, so the kernel is asked whether it is gone. */
static bool is_abandoned(const struct area *area)
{
    return !area->thread || os_call(SYS_tgkill, process, area->thread, 0) == -ESRCH;
}

static struct area *find_area(void)
{
    if (own_area && (!areas[own_area - 1].thread || areas[own_area - 1].is_sealed))
        return &areas[own_area - 1];
    for (uint32_t i = 0; i < area_count; i++) {
        struct area *area = &areas[next_to_check++ % area_count];
        if (is_abandoned(area))
            return area;
    }
    return new_area();
}

/* A ring adds up only regions with a key, and counts a process that has any other as lost in part. */
void counters_note_caveat(void)
{
    static _Atomic uint64_t noted_image;
    if (image_settings.max_size && image_status() && atomic_exchange(&noted_image, image_id()) != image_id())
        region_map(REGION_COUNTERS, 0, 0, sizeof(uint64_t), NULL);
}

static void note_sharing(void)
{
    if (!has_noted_sharing) {
        definitions_write_extended(COVERAGE_SHARED, NULL, 0, NULL, 0);
        counters_note_caveat();
    }
    has_noted_sharing = true;
}

static void attach(void)
{
    if (is_attached && own_area && areas[own_area - 1].base[COUNTERS_PROCESS_FLAG_OFFSET])
        return;
    struct area *area = find_area();
    if (area && map_slots(area)) {
        area->thread = (int32_t)os_call(SYS_gettid);
    } else if (area_count) {
        area = &areas[next_to_check++ % area_count];
        note_sharing();
    } else {
        return;
    }
    unseal(area);
    own_area = (uint16_t)(area - areas + 1);
    is_attached = area_register_set(area->base);
    if (!is_attached)
        note_sharing();
}

void counters_attach(void)
{
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    /* After a fork that no hook saw, this starts the child's image. */
    image_ensure_started();
    if (os_lock_take(&lock)) {
        attach();
        os_lock_release(&lock);
    }
    os_restore_signals(signals);
    errno = saved_errno;
}

static void choose_sizes(void)
{
    used_size = used_size ? used_size : os_page_size(); /* the flags have the first page */
    uint64_t share = os_limit(RLIMIT_AS) / SHARE_OF_ADDRESS_LIMIT, size = share / AREAS_IN_ADDRESS_LIMIT;
    area_size = size > LARGEST_AREA    ? LARGEST_AREA
                : size < SMALLEST_AREA ? SMALLEST_AREA
                                       : size & -os_page_size();
    area_limit = share / area_size < MOST_AREAS ? (uint32_t)(share / area_size) + 1 : MOST_AREAS;
}

static bool is_segment_ours(void)
{
    const uint8_t *base = area_register_get();
    for (const struct area *area = areas; area < areas + area_count; area++)
        if (area->base == base)
            return true;
    return !base;
}

enum refusal counters_start(void)
{
    if (!is_segment_ours())
        return REFUSAL_SEGMENT_IN_USE;
    if (area_count)
        return REFUSAL_NONE;
    process = (int32_t)os_call(SYS_getpid);
    choose_sizes();
    counters_attach();
    return is_attached ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
}

uint32_t counters_foresee(uint32_t count, bool is_at_end)
{
    if (slot_size(count) > area_size - used_size)
        return 0;
    size_t start = is_at_end ? area_size - used_at_end - slot_size(count) : used_size - used_at_end;
    return (uint32_t)start + REGION_DATA_OFFSET;
}

static enum refusal add_slot(uint32_t layout, uint64_t key, uint32_t count, bool is_at_end, uint32_t *offset)
{
    uint32_t first = counters_foresee(count, is_at_end), start = first - REGION_DATA_OFFSET;
    if (!first)
        return REFUSAL_TOO_LARGE;
    if (!LIST_RESERVE(slots, 1))
        return REFUSAL_NO_MEMORY;
    LIST_ADD(slots, layout, count, start, key);
    *offset = first;
    used_size += slot_size(count);
    used_at_end += is_at_end ? slot_size(count) : 0;
    for (struct area *area = areas; area < areas + area_count; area++)
        if (area->thread ? !map_slots(area) : !map_private(area->base + start, slot_size(count)))
            return REFUSAL_NO_MEMORY;
    return REFUSAL_NONE;
}

enum refusal counters_add(uint32_t layout, uint64_t key, uint32_t count, bool is_at_end, uint32_t *offset)
{
    if (!os_lock_take(&lock))
        return REFUSAL_NO_MEMORY;
    enum refusal refusal = add_slot(layout, key, count, is_at_end, offset);
    os_lock_release(&lock);
    return refusal;
}

/* The thread that forked may be in the middle of a copy, so it cannot wait for its next entry check. */
static void start_in_child(void)
{
    if (!area_count)
        return;
    memset(&lock, 0, sizeof lock);
    process = (int32_t)os_call(SYS_getpid);
    has_noted_sharing = false;
    failed_execs = 0;
    for (struct area *area = areas; area < areas + area_count; area++)
        *area = (struct area){.base = area->base};
    is_attached = false;
    attach();
}

/* Threads that run on keep their counters unchecked. Code that still runs in this one finds the area's flag
 * cleared, and takes the checksums away again. */
static void seal_areas(enum image_ending ending)
{
    bool packs = ending != ENDING_EXEC || failed_execs < MOST_PACKED_EXECS;
    if (!area_count || has_noted_sharing || !os_lock_take(&lock))
        return;
    for (struct area *area = areas; area < areas + area_count; area++)
        if (area - areas + 1 == own_area || is_abandoned(area))
            seal(area, packs);
    os_lock_release(&lock);
}

static void resume_counting(void)
{
    failed_execs++;
    /* Those of ended threads too, as `control` reads them where they are mapped. */
    if (area_count && os_lock_take(&lock)) {
        for (struct area *area = areas; area < areas + area_count; area++)
            if (area->is_sealed)
                unseal(area);
        os_lock_release(&lock);
    }
    if (own_area)
        counters_attach();
}

const struct observer coverage_observer = {
    .forked = start_in_child, .ending = seal_areas, .exec_failed = resume_counting};
