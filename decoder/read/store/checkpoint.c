#include "decoder/read/store/checkpoint.h"

#include <math.h>

#include "decoder/base/cursor.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/varint.h"

#define CHECKPOINT_MAX_BYTES (UINT64_C(256) << 20)
#define AMOUNT_LIMIT 0x1p200 /* above the variance of any real run; sums of such stay finite */

static bool read_signed(struct cursor *cursor, int64_t *value)
{
    uint64_t zigzag;
    if (!cursor_read_varint(cursor, &zigzag))
        return false;
    *value = zigzag_decode(zigzag);
    return true;
}

static bool read_amount(struct cursor *cursor, double *amount)
{
    uint64_t code;
    if (!cursor_read_varint(cursor, &code))
        return false;
    *amount = (double)zigzag_decode(code >> 1);
    return code % 2 == 0 || (cursor_read(cursor, amount, sizeof *amount) && fabs(*amount) < AMOUNT_LIMIT);
}

static bool read_heap(struct cursor *cursor, struct heap_point *point)
{
    point->stacks = g_array_new(false, false, sizeof(struct stack_amounts));
    for (uint8_t mask; cursor_read(cursor, &mask, sizeof mask);) {
        struct stack_amounts entry = {.is_pool = mask & RING_MASK_POOL};
        if (mask == 0)
            return true;
        if (!cursor_read_varint(cursor, &entry.stack))
            return false;
        for (int index = 0; index < AMOUNT_COUNT; index++) {
            if (mask & 1 << index && !read_amount(cursor, &entry.amounts[index]))
                return false;
        }
        g_array_append_val(point->stacks, entry);
    }
    return false;
}

static bool read_buffers(struct cursor *cursor, struct checkpoint *checkpoint)
{
    uint64_t count;
    if (!cursor_read_varint(cursor, &count))
        return false;
    for (uint64_t buffer; count > 0; count--) {
        struct covered_blocks blocks;
        if (!cursor_read_varint(cursor, &buffer) || !cursor_read_varint(cursor, &blocks.before_sequence) ||
            !cursor_read_varint(cursor, &blocks.count))
            return false;
        g_array_append_val(checkpoint->covered_blocks, blocks);
        number_map_put(&checkpoint->buffers, buffer, checkpoint->covered_blocks->len);
    }
    return true;
}

static bool read_points(struct cursor *cursor, struct checkpoint *checkpoint, uint64_t ticks)
{
    uint64_t count;
    if (!cursor_read_varint(cursor, &count) || count > RING_MAX_POINTS)
        return false;
    for (; count > 0; count--) {
        struct heap_point *point = &checkpoint->points[checkpoint->point_count++];
        if (!cursor_read_varint(cursor, &point->ticks) ||
            !cursor_read_varint(cursor, &point->resident_bytes) ||
            !cursor_read_varint(cursor, &point->floor) || !read_heap(cursor, point))
            return false;
        point->ticks = MIN(point->ticks, ticks);
    }
    struct heap_point *own = &checkpoint->points[checkpoint->point_count++];
    own->ticks = ticks;
    return read_heap(cursor, own);
}

static bool read_functions(struct cursor *cursor, struct checkpoint *checkpoint)
{
    uint64_t count;
    if (!cursor_read_varint(cursor, &count))
        return false;
    for (struct function_totals totals = {0}; count > 0; count--) {
        if (!cursor_read_varint(cursor, &totals.function) || !read_signed(cursor, &totals.calls) ||
            !read_signed(cursor, &totals.returns) || !read_signed(cursor, &totals.total_ticks) ||
            !read_signed(cursor, &totals.self_ticks))
            return false;
        g_array_append_val(checkpoint->functions, totals);
    }
    return true;
}

/* A checkpoint may end before these. */
static bool read_longest_calls(struct cursor *cursor, GArray *functions)
{
    for (unsigned index = 0; index < functions->len && cursor_left(cursor) > 0; index++)
        if (!cursor_read_varint(cursor, &g_array_index(functions, struct function_totals, index).max_ticks))
            return false;
    return true;
}

static bool parse(struct cursor *cursor, struct checkpoint *checkpoint)
{
    uint64_t ticks;
    return cursor_skip(cursor, sizeof(uint32_t)) && cursor_read_varint(cursor, &ticks) &&
           cursor_read_varint(cursor, &checkpoint->resets) &&
           cursor_read_varint(cursor, &checkpoint->peak_bytes) &&
           cursor_read_varint(cursor, &checkpoint->peak_ticks) && read_buffers(cursor, checkpoint) &&
           read_points(cursor, checkpoint, ticks) && read_functions(cursor, checkpoint) &&
           read_longest_calls(cursor, checkpoint->functions);
}

struct checkpoint *checkpoint_read(const struct storage *storage, const struct chunk *chunk)
{
    uint64_t size = chunk_body_size(chunk);
    if (size > MIN(CHECKPOINT_MAX_BYTES, storage->extent_size * storage->extent_count))
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    if (storage_read(storage, chunk_body(chunk), bytes, size) < size || !leading_checksum_holds(bytes, size))
        return NULL;
    struct checkpoint *checkpoint = g_new0(struct checkpoint, 1);
    checkpoint->covered_blocks = g_array_new(false, false, sizeof(struct covered_blocks));
    checkpoint->functions = g_array_new(false, false, sizeof(struct function_totals));
    struct cursor cursor = cursor_over(bytes, size, NULL);
    if (!parse(&cursor, checkpoint))
        g_clear_pointer(&checkpoint, checkpoint_free);
    return checkpoint;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    for (size_t index = 0; index < checkpoint->point_count; index++)
        g_clear_pointer(&checkpoint->points[index].stacks, g_array_unref);
    number_map_deinit(&checkpoint->buffers);
    g_array_unref(checkpoint->covered_blocks);
    g_array_unref(checkpoint->functions);
    g_free(checkpoint);
}
