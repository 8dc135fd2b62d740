#include "decoder/read/coverage/layout_decode.h"

#include <zstd.h>

#include "decoder/read/coverage/flow_graph.h"
#include "recorder/base/varint.h"
#include "recorder/format/coverage_records.h"

/* Counts that are known only once the later blocks have been read. */
struct block_sum {
    uint64_t block, taken; /* `taken` is 0 where it is no term */
    bool adds_next;
};

struct first_block {
    guint function, block;
};

struct layout_reader {
    struct cursor *cursor;
    const uint64_t *counters;
    size_t counters_left;
    struct module_counts *counts;
    GArray *sums;             /* struct block_sum */
    GArray *first_blocks;     /* struct first_block: they count their function's entries */
    struct flow_graph *graph; /* has a node for every block, whether or not the layout gives its flow */
};

static bool read_field(struct layout_reader *reader, uint64_t limit, uint64_t *value)
{
    if (!cursor_read_varint(reader->cursor, value))
        return error_at(reader->cursor, "the layout is cut short");
    return *value <= limit || error_at(reader->cursor, "a number in the layout is too large");
}

static bool claim_counter(struct layout_reader *reader, uint64_t *count)
{
    if (!reader->counters_left)
        return error_at(reader->cursor, "the layout needs more counters than there are");
    reader->counters_left--;
    *count = *reader->counters++;
    return true;
}

static bool read_edge(struct layout_reader *reader)
{
    uint64_t field = 0;
    if (!read_field(reader, UINT32_MAX, &field))
        return false;
    int64_t to = reader->graph->nodes->len + zigzag_decode(field >> EDGE_DISTANCE_SHIFT);
    if (to < 0)
        return error_at(reader->cursor, "an edge leads to a block that is not there");
    struct flow_edge edge = {.to = field & EDGE_LEAVES ? FLOW_NOWHERE : (uint32_t)to,
                             .has_counter = field & EDGE_HAS_COUNTER};
    if (edge.has_counter && !claim_counter(reader, &edge.count))
        return false;
    g_array_append_val(reader->graph->edges, edge);
    return true;
}

static bool read_flow(struct layout_reader *reader, struct flow_node *node)
{
    uint64_t flow = 0, callee = 0, edge_count = 0;
    if (!read_field(reader, UINT64_MAX, &flow) ||
        (flow & FLOW_HAS_CALLEE && !read_field(reader, UINT64_MAX, &callee)) ||
        !read_field(reader, cursor_left(reader->cursor), &edge_count))
        return false;
    node->adds_edges_in = flow & FLOW_ADDS_EDGES_IN;
    node->adds_edges_out = flow & FLOW_ADDS_EDGES_OUT;
    node->is_landing = flow & FLOW_IS_LANDING;
    node->way = (flow & ((1 << FLOW_SHAPE_SHIFT) - 1)) >> FLOW_WAY_SHIFT;
    node->shape = (uint8_t)MIN(flow >> FLOW_SHAPE_SHIFT, UINT8_MAX);
    node->role = callee & 1 ? (uint8_t)MIN(callee >> 1, UINT8_MAX) : ROLE_NONE;
    node->callee = callee & 1 ? 0 : callee >> 1;
    node->edge_count = (uint32_t)edge_count;
    if (node->way == WAY_CONDITION && edge_count != 2)
        return error_at(reader->cursor, "a condition has not two edges");
    for (; edge_count > 0; edge_count--)
        if (!read_edge(reader))
            return false;
    return true;
}

static bool read_block(struct layout_reader *reader, uint64_t owner, uint64_t function_flags,
                       uint64_t *address, uint64_t end)
{
    uint64_t head = 0, gap = 0;
    struct block_sum sum = {.block = reader->counts->blocks->len};
    if (!read_field(reader, UINT64_MAX, &head) ||
        (head & BLOCK_HAS_GAP && !read_field(reader, end - *address, &gap)) ||
        (head & BLOCK_ADDS_TAKEN && !read_field(reader, UINT32_MAX, &sum.taken)))
        return false;
    uint64_t size = head >> BLOCK_SIZE_SHIFT;
    if (size == 0 || size > end - *address - gap)
        return error_at(reader->cursor, "a block lies outside its function");
    struct counted_block block = {.address = *address + gap,
                                  .function = owner,
                                  .size = (uint32_t)size,
                                  .ends_in_call = head & BLOCK_ENDS_IN_CALL};
    if (head & BLOCK_ADDS_COUNTER && !claim_counter(reader, &block.count))
        return false;
    struct flow_node node = {.address = block.address,
                             .function = owner,
                             .count = block.count,
                             .size = block.size,
                             .first_edge = reader->graph->edges->len,
                             .ends_in_call = block.ends_in_call};
    bool has_flow = function_flags & FUNCTION_HAS_FLOW;
    node.is_optimised = function_flags & FUNCTION_IS_OPTIMISED;
    if (has_flow && !read_flow(reader, &node))
        return false;
    g_array_append_val(reader->graph->nodes, node);
    reader->counts->lacks_flow |= !has_flow && !node.is_optimised;
    sum.adds_next = head & BLOCK_ADDS_NEXT;
    if (sum.adds_next || sum.taken)
        g_array_append_val(reader->sums, sum);
    g_array_append_val(reader->counts->blocks, block);
    *address = block.address + size;
    return true;
}

static bool read_function(struct layout_reader *reader, uint64_t *end)
{
    uint64_t gap = 0, size = 0, flags = 0, refusal = 0, owner = 0, block_count = 0;
    if (!read_field(reader, INT64_MAX - *end, &gap) ||
        !read_field(reader, MIN(UINT32_MAX, INT64_MAX - *end - gap), &size) ||
        !read_field(reader, UINT64_MAX, &flags) || !read_field(reader, UINT64_MAX, &refusal) ||
        (flags & FUNCTION_IS_SPLIT_PART && !read_field(reader, UINT64_MAX, &owner)) ||
        !read_field(reader, refusal ? 0 : size, &block_count))
        return false;
    if (size == 0)
        return error_at(reader->cursor, "a function has no size");
    struct counted_function function = {.address = *end + gap,
                                        .size = (uint32_t)size,
                                        .is_split_part = flags & FUNCTION_IS_SPLIT_PART,
                                        .not_measured = refusal_text(refusal)};
    struct first_block first = {reader->counts->functions->len, reader->counts->blocks->len};
    if (flags & FUNCTION_HAS_ENTRY_COUNTER && !claim_counter(reader, &function.entries))
        return false;
    if (!(flags & (FUNCTION_HAS_ENTRY_COUNTER | FUNCTION_IS_SPLIT_PART)) && block_count)
        g_array_append_val(reader->first_blocks, first);
    g_array_append_val(reader->counts->functions, function);
    *end = function.address + size;
    for (uint64_t address = function.address; block_count > 0; block_count--)
        if (!read_block(reader, function.address + (uint64_t)zigzag_decode(owner), flags, &address, *end))
            return false;
    return true;
}

/* A block with no counter of its own ran as often as the ways out of it together: in `if (x) a(); else b();`
 * the test ran count(a) + count(b) times. Both terms are later blocks, so going backward finds them complete.
 */
static bool add_sums(struct layout_reader *reader)
{
    struct counted_block *blocks = (struct counted_block *)reader->counts->blocks->data;
    if (!flow_graph_add_up(reader->graph))
        return error_at(reader->cursor, "a count depends on a block that is not there");
    for (guint i = 0; i < reader->graph->nodes->len; i++)
        blocks[i].count = flow_node_at(reader->graph, i)->count;
    for (guint i = reader->sums->len; i-- > 0;) {
        const struct block_sum *sum = &g_array_index(reader->sums, struct block_sum, i);
        if (sum->block + MAX(sum->taken, 1) >= reader->counts->blocks->len)
            return error_at(reader->cursor, "a count depends on a block that is not there");
        blocks[sum->block].count += (sum->adds_next ? blocks[sum->block + 1].count : 0) +
                                    (sum->taken ? blocks[sum->block + sum->taken].count : 0);
    }
    for (guint i = 0; i < reader->first_blocks->len; i++) {
        const struct first_block *first = &g_array_index(reader->first_blocks, struct first_block, i);
        g_array_index(reader->counts->functions, struct counted_function, first->function).entries =
            blocks[first->block].count;
    }
    return true;
}

bool layout_decode(struct cursor *layout, const uint64_t *counters, size_t counter_count,
                   struct module_counts *counts)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct block_sum));
    g_autoptr(GArray) first_blocks = g_array_new(FALSE, FALSE, sizeof(struct first_block));
    struct layout_reader reader = {layout, counters,     counter_count,   counts,
                                   sums,   first_blocks, flow_graph_new()};
    g_ptr_array_add(counts->flows, reader.graph);
    for (uint64_t end = 0; cursor_left(layout) > 0;)
        if (!read_function(&reader, &end))
            return false;
    return add_sums(&reader);
}

GBytes *layout_unpack(GBytes *stored)
{
    GByteArray *layout = g_byte_array_new();
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer input = {g_bytes_get_data(stored, NULL), g_bytes_get_size(stored), 0};
    size_t missing = input.size;
    for (bool is_full = true;
         missing && !ZSTD_isError(missing) && is_full && layout->len < LAYOUT_MAX_SIZE;) {
        size_t used = layout->len;
        g_byte_array_set_size(layout, used + ZSTD_DStreamOutSize());
        ZSTD_outBuffer output = {layout->data, layout->len, used};
        missing = ZSTD_decompressStream(context, &output, &input);
        is_full = output.pos == output.size || input.pos < input.size;
        g_byte_array_set_size(layout, output.pos);
    }
    ZSTD_freeDCtx(context);
    if (!missing)
        return g_byte_array_free_to_bytes(layout);
    g_byte_array_unref(layout);
    return NULL;
}
