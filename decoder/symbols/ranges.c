#include "decoder/symbols/ranges.h"

#include <stdbool.h>
#include <string.h>

#include "decoder/base/compare.h"

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_add(GArray *ranges, struct range range)
{
    if (range.start < range.end)
        g_array_append_val(ranges, range);
}

static int compare_starts(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static bool beats(const struct range *a, const struct range *b)
{
    return a->rank != b->rank ? a->rank > b->rank : a->owner < b->owner;
}

/* `open` is kept in order, with the winner last. */
static void open_range(GPtrArray *open, struct range *range)
{
    size_t index = open->len;
    while (index > 0 && beats(open->pdata[index - 1], range)) {
        if (((struct range *)open->pdata[--index])->end >= range->end)
            return;
    }
    g_ptr_array_insert(open, index, range);
}

void ranges_flatten(GArray *ranges)
{
    g_array_sort(ranges, compare_starts);
    size_t count, next = 0;
    g_autofree struct range *all = g_array_steal(ranges, &count);
    g_autoptr(GPtrArray) open = g_ptr_array_new();

    for (uint64_t address = 0; next < count || open->len > 0;) {
        while (next < count && all[next].start <= address)
            open_range(open, &all[next++]);
        uint64_t next_start = next < count ? all[next].start : UINT64_MAX;
        struct range *winner = open->len ? open->pdata[open->len - 1] : NULL;
        if (!winner) {
            address = next_start;
        } else if (winner->end <= address) {
            g_ptr_array_set_size(open, open->len - 1);
        } else {
            uint64_t end = MIN(winner->end, next_start);
            ranges_add(ranges, (struct range){address, end, winner->owner, winner->rank});
            address = end;
        }
    }
}

size_t addresses_up_to(const GArray *sorted, uint64_t address)
{
    size_t size = g_array_get_element_size((GArray *)sorted), low = 0, high = sorted->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t start;
        memcpy(&start, sorted->data + middle * size, sizeof start);
        if (start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t ranges_owner(const GArray *ranges, uint64_t address)
{
    size_t count = addresses_up_to(ranges, address);
    const struct range *range = count ? &g_array_index(ranges, struct range, count - 1) : NULL;
    return range && address < range->end ? range->owner : NO_INDEX;
}
