/* Heap events and mappings, which share their records. */
#include "recorder/format/heap_records.h"
#include "recorder/heap/heap_events.h"
#include "recorder/mappings/mapping_events.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/thread.h"
#include "tests/unit/round_trip/own_recording.h"

enum { SITE_COUNT = 3 * HEAP_SLOT_LIMIT, ADDRESS_BITS = 47 };

static char *sites;

struct written {
    uint8_t kind, flags;
    uintptr_t address, size;
    const char *site; /* the innermost frame */
};

static GArray *written;

static void expect(struct written event)
{
    written = written ? written : g_array_new(false, false, sizeof event);
    g_array_append_val(written, event);
}

static void require_read_as_written(void)
{
    g_autoptr(GArray) expected = g_steal_pointer(&written);
    GArray *events =
        own_recording_read(1 << EVENT_ALLOCATION | 1 << EVENT_FREE | 1 << EVENT_MAP | 1 << EVENT_UNMAP);
    assert_int_equal(events->len, expected->len);
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        const struct written *wanted = &g_array_index(expected, struct written, i);
        assert_int_equal(event->kind, wanted->kind);
        assert_int_equal(event->flags, wanted->flags);
        assert_int_equal(event->address, wanted->address);
        assert_int_equal(event->size, wanted->size);
        assert_true(i == 0 || event->time >= event[-1].time);
        uint32_t location = interned_stack(own_recording_interned(), event->stack).location;
        assert_ptr_equal(own_recording_address(location), wanted->site);
    }
}

static uint32_t stack_of_site(struct buffer *buffer, void *site)
{
    (void)buffer;
    return stacks_push(0, frames_of_function((uintptr_t)site));
}

static void allocate(char *site, uintptr_t address, size_t size)
{
    heap_allocated_by(stack_of_site, site, (void *)address, size);
    expect((struct written){EVENT_ALLOCATION, 0, address, size, site});
}

static void release(char *site, uintptr_t address)
{
    heap_freeing_by(stack_of_site, site, (void *)address);
    expect((struct written){EVENT_FREE, 0, address, 0, site});
}

static __attribute__((noinline)) void resize(char *site, uintptr_t old, uintptr_t address, size_t size)
{
    struct heap_resize resizing;
    heap_resize_begin_by(&resizing, (void *)old, size, stack_of_site, site);
    heap_resize_end(&resizing, CALLER(), (void *)address, size);
    if (old && (address || !size))
        expect((struct written){EVENT_FREE, address ? EVENT_REALLOCATION : 0, old, 0, site});
    if (address)
        expect((struct written){EVENT_ALLOCATION, old ? EVENT_REALLOCATION : 0, address, size, site});
}

static __attribute__((noinline)) void use_pool_and_free(uintptr_t address, size_t size)
{
    const char *caller = __builtin_return_address(0);
    heap_pool_allocated(CALLER(), (void *)address, size);
    heap_pool_freeing((uintptr_t)caller, (void *)address);
    heap_freeing((uintptr_t)caller, (void *)address);
    expect((struct written){EVENT_ALLOCATION, EVENT_POOL, address, size, caller});
    expect((struct written){EVENT_FREE, EVENT_POOL, address, 0, caller});
    expect((struct written){EVENT_FREE, 0, address, 0, caller});
}

static __attribute__((noinline)) void remap(uintptr_t old, size_t old_size, uintptr_t address, size_t size)
{
    const char *caller = __builtin_return_address(0);
    mapping_end(mapping_begin(CALLER()), CALLER(), (struct mapping_range){(void *)old, old_size},
                (struct mapping_range){(void *)address, size});
    if (old_size)
        expect((struct written){EVENT_UNMAP, 0, old, round_up(old_size, os_page_size()), caller});
    if (size)
        expect((struct written){EVENT_MAP, 0, address, round_up(size, os_page_size()), caller});
}

static void test_distances_at_the_edges_of_each_width(UNUSED_STATE)
{
    const uintptr_t base = UINT64_C(1) << 55;
    for (unsigned bit = 3; bit < 55; bit++)
        for (int beside = -HEAP_ADDRESS_UNIT; beside <= HEAP_ADDRESS_UNIT; beside += HEAP_ADDRESS_UNIT) {
            own_recording_seal();
            uintptr_t distance = (UINT64_C(1) << bit) + (uintptr_t)beside;
            allocate(sites, base, 1);
            allocate(sites, base + distance, 1);
            release(sites, base + 64);
            release(sites, base + 64 - distance);
        }
    require_read_as_written();
}

static void test_odd_addresses_and_extreme_sizes(UNUSED_STATE)
{
    const uintptr_t addresses[] = {1,          7, 8, 4097, UINT32_MAX, UINT64_C(1) << 63, UINTPTR_MAX - 7,
                                   UINTPTR_MAX};
    const size_t sizes[] = {0, 1, 127, 128, UINT32_MAX, UINT64_C(1) << 32, (UINT64_C(1) << ADDRESS_BITS) - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(sizes); j++) {
            allocate(sites, addresses[i], sizes[j]);
            release(sites, addresses[i]);
            use_pool_and_free(addresses[i], sizes[j]);
        }
    require_read_as_written();
}

static void test_address_that_returns_at_the_edge_of_the_history(UNUSED_STATE)
{
    for (uintptr_t count = HEAP_HISTORY - 2; count <= HEAP_HISTORY + 2; count++) {
        own_recording_seal();
        for (uintptr_t i = 0; i < 2 * count; i++)
            (i < count ? allocate(sites, 4096 + 16 * i, 16) : release(sites, 4096 + 16 * (i - count)));
    }
    require_read_as_written();
}

static void test_each_outcome_of_realloc(UNUSED_STATE)
{
    resize(sites, 0, 4096, 10);
    resize(sites, 4096, 4096, 20);
    resize(sites, 4096, 8192, 30);
    resize(sites, 8192, 0, 40);
    resize(sites, 8192, 0, 0);
    require_read_as_written();
}

static void test_mappings_are_whole_pages(UNUSED_STATE)
{
    const size_t page = os_page_size(), sizes[] = {0, 1, page - 1, page, page + 1, UINT64_C(1) << 46};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(sizes); j++)
            remap(page * i, sizes[i], (UINT64_C(1) << 46) - page * j, sizes[j]);
    require_read_as_written();
}

static uintptr_t random_address(void)
{
    return random_below(3) ? 4096 + 16 * random_below(300) : 1 + random_of_bits(ADDRESS_BITS);
}

static void write_random_event(void)
{
    char *site = &sites[random_below(random_below(2) ? 4 : SITE_COUNT)];
    size_t size = random_below(2) ? 16 * random_below(3) : random_of_bits(40);
    uint64_t choice = random_below(20), page = os_page_size();
    if (choice < 8)
        allocate(site, random_address(), size);
    else if (choice < 16)
        release(site, random_address());
    else if (choice < 18)
        resize(site, random_address(), random_address(), size + 1);
    else if (choice < 19)
        use_pool_and_free(random_address(), size);
    else
        remap(page * random_of_bits(34), random_of_bits(30), page * random_of_bits(34), size);
}

static void test_random_events_in_short_blocks(UNUSED_STATE)
{
    for (int i = 0; i < 10000; i++) {
        write_random_event();
        if (random_below(20) == 0)
            own_recording_seal();
    }
    require_read_as_written();
}

static void test_random_events_in_full_blocks(UNUSED_STATE)
{
    for (uint64_t end = buffer_of_thread->block_count + 8; buffer_of_thread->block_count < end;)
        write_random_event();
    require_read_as_written();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_distances_at_the_edges_of_each_width),
        cmocka_unit_test(test_odd_addresses_and_extreme_sizes),
        cmocka_unit_test(test_address_that_returns_at_the_edge_of_the_history),
        cmocka_unit_test(test_each_outcome_of_realloc),
        cmocka_unit_test(test_mappings_are_whole_pages),
        cmocka_unit_test(test_random_events_in_short_blocks),
        cmocka_unit_test(test_random_events_in_full_blocks),
    };
    sites = own_recording_new_code(SITE_COUNT);
    return cmocka_run_group_tests(tests, own_recording_start, own_recording_remove);
}
