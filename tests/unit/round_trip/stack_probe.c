#include "tests/unit/round_trip/stack_probe.h"

#include <execinfo.h>

#include "recorder/heap/heap_events.h"
#include "tests/unit/round_trip/own_recording.h"

enum { DEPTH_MAX = 4096, ADDRESS = 4096 };

volatile int stack_probe_zero;

/* The probes' addresses, each stack from the inside outwards and ended by NULL. */
static GPtrArray *expected;

static void expect(void *const *addresses, size_t count)
{
    expected = expected ? expected : g_ptr_array_new();
    for (size_t i = 0; i < count && addresses[i]; i++)
        g_ptr_array_add(expected, addresses[i]);
    g_ptr_array_add(expected, NULL);
}

__attribute__((noinline)) void stack_probe(void)
{
    static void *addresses[DEPTH_MAX];
    heap_record_allocation(CALLER(), ADDRESS, 1);
    expect(addresses + 1, (size_t)backtrace(addresses, DEPTH_MAX) - 1);
}

__attribute__((noinline)) void stack_probe_cut_short(const void *callers_return_address)
{
    heap_record_allocation(CALLER(), ADDRESS, 1);
    expect((void *[]){__builtin_return_address(0), (void *)callers_return_address}, 2);
}

size_t stack_probes_check(size_t count)
{
    GPtrArray *addresses = g_steal_pointer(&expected);
    GArray *events = own_recording_read(1 << EVENT_ALLOCATION);
    assert_int_equal(events->len, count);
    size_t deepest = 0;
    void **next = addresses->pdata;
    for (size_t i = 0; i < count; i++) {
        size_t depth = 0;
        for (uint32_t stack = g_array_index(events, struct event, i).stack; stack; depth++) {
            struct stack_node node = interned_stack(own_recording_interned(), stack);
            assert_ptr_equal(own_recording_address(node.location), *next++);
            stack = node.parent;
        }
        assert_null(*next++);
        deepest = MAX(deepest, depth);
    }
    g_ptr_array_unref(addresses);
    return deepest;
}
