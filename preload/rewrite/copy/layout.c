#include "preload/rewrite/copy/layout.h"

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/copy/callees.h"
#include "preload/rewrite/copy/shapes.h"
#include "recorder/base/varint.h"

struct encoder {
    struct layout *layout;
    struct program *program;
    const uint32_t *omitted; /* how many blocks of refused functions lie before each function */
    struct callees callees;
};

static void put(struct layout *layout, uint64_t value)
{
    if (LIST_RESERVE(layout->bytes, VARINT_MAX_SIZE))
        layout->bytes.count =
            (uint32_t)(put_varint(layout->bytes.items + layout->bytes.count, value) - layout->bytes.items);
}

/* A function can be refused after its blocks were cut. The layout omits those, so they do not count in the
 * distance to a cold part beyond them. */
static int64_t distance_to(const struct encoder *encoder, const struct block *from, uint32_t to)
{
    const struct block *target = &encoder->program->blocks.items[to];
    return target - from - ((int64_t)encoder->omitted[target->function] - encoder->omitted[from->function]);
}

static void encode_edge(const struct encoder *encoder, const struct block *from, uint32_t to,
                        bool has_counter)
{
    put(encoder->layout,
        (to == NOWHERE ? EDGE_LEAVES : zigzag_encode(distance_to(encoder, from, to)) << EDGE_DISTANCE_SHIFT) |
            (has_counter ? EDGE_HAS_COUNTER : 0));
}

static void encode_edges(const struct encoder *encoder, const struct block *block)
{
    bool is_taken = block->taken != NOWHERE || block->way == WAY_CONDITION;
    uint32_t count = block->has_next + is_taken;
    FOR_EACH_CASE(edge, encoder->program, block)
    count++;
    put(encoder->layout, count);
    if (block->has_next)
        encode_edge(encoder, block, (uint32_t)(block + 1 - encoder->program->blocks.items),
                    block->counts_next);
    if (is_taken)
        encode_edge(encoder, block, block->taken, block->counts_taken);
    FOR_EACH_CASE(edge, encoder->program, block)
    encode_edge(encoder, block, edge->to, edge->counter != NOWHERE);
}

/* What tells the compiler's tests apart is the first call after a jump, so no other is worth the space. */
static bool needs_callee(const struct program *program, const struct block *block)
{
    return kind_is_call(block->last_kind) && !block_is_entry(program, block) &&
           (!block->follows_call || block->predecessors > 1 || program->marks[block->start] & MARK_LANDING);
}

static void encode_flow(const struct encoder *encoder, const struct block *block)
{
    struct program *program = encoder->program;
    uint64_t callee = needs_callee(program, block) ? callees_describe(&encoder->callees, block) : 0;
    put(encoder->layout, (uint64_t)shape_of_block(program, block) << FLOW_SHAPE_SHIFT |
                             block->way << FLOW_WAY_SHIFT | (block->adds_edges_in ? FLOW_ADDS_EDGES_IN : 0) |
                             (block->adds_edges_out ? FLOW_ADDS_EDGES_OUT : 0) |
                             (callee ? FLOW_HAS_CALLEE : 0) |
                             (program->marks[block->start] & MARK_LANDING ? FLOW_IS_LANDING : 0));
    if (callee)
        put(encoder->layout, callee);
    encode_edges(encoder, block);
}

static unsigned terms_of(const struct block *block, bool has_flow)
{
    if (has_flow || !block->adds_edges_out)
        return block->counter != NOWHERE ? BLOCK_ADDS_COUNTER : 0;
    return BLOCK_ADDS_TAKEN | (block->counts_next ? BLOCK_ADDS_COUNTER : BLOCK_ADDS_NEXT);
}

static void encode_blocks(const struct encoder *encoder, const struct function *function)
{
    uint32_t end = function->start;
    bool has_flow = !function_owner(encoder->program, function)->is_optimised;
    FOR_EACH_BLOCK(block, encoder->program, function)
    {
        put(encoder->layout, (uint64_t)(block->end - block->start) << BLOCK_SIZE_SHIFT |
                                 terms_of(block, has_flow) |
                                 (block_ends_in_call(encoder->program, block) ? BLOCK_ENDS_IN_CALL : 0) |
                                 (block->start > end ? BLOCK_HAS_GAP : 0));
        if (block->start > end)
            put(encoder->layout, block->start - end);
        if (has_flow)
            encode_flow(encoder, block);
        else if (block->adds_edges_out)
            put(encoder->layout, (uint64_t)distance_to(encoder, block, block->taken));
        end = block->end;
    }
}

/* Without counters, only the functions that were refused are worth the space. */
static void encode_functions(const struct encoder *encoder)
{
    struct layout *layout = encoder->layout;
    const struct program *program = encoder->program;
    uint64_t origin = program->module->start - program->module->bias, end = 0;
    FOR_EACH(function, program->functions)
    {
        const struct function *owner = function_owner(program, function);
        if (!program->counts && (!owner->refusal || owner->is_left_out))
            continue;
        put(layout, origin + function->start - end);
        put(layout, function->end - function->start);
        put(layout, (function->is_split_part ? FUNCTION_IS_SPLIT_PART : 0) |
                        (function->entry_counter != NOWHERE ? FUNCTION_HAS_ENTRY_COUNTER : 0) |
                        (owner->refusal        ? 0
                         : owner->is_optimised ? FUNCTION_IS_OPTIMISED
                                               : FUNCTION_HAS_FLOW));
        put(layout, owner->refusal);
        if (function->is_split_part)
            put(layout, zigzag_encode((int64_t)owner->start - function->start));
        put(layout, owner->refusal ? 0 : function->block_count);
        if (!owner->refusal)
            encode_blocks(encoder, function);
        end = origin + function->end;
    }
}

void layout_encode(struct layout *layout, struct program *program)
{
    LIST(uint32_t) omitted = {0};
    if (!LIST_RESERVE(omitted, program->functions.count + 1) || !omitted.items) {
        layout->bytes.memory.failed = true;
        return;
    }
    uint32_t sum = 0;
    FOR_EACH(function, program->functions)
    {
        omitted.items[omitted.count++] = sum;
        sum += function_is_rewritten(program, function) ? 0 : function->block_count;
    }
    struct encoder encoder = {.layout = layout, .program = program, .omitted = omitted.items};
    if (!program->counts || callees_init(&encoder.callees, program))
        encode_functions(&encoder);
    else
        layout->bytes.memory.failed = true;
    callees_deinit(&encoder.callees);
    LIST_FREE(omitted);
}

struct layout *layout_prepare(struct program *program, struct loaded_module *module)
{
    struct layout fresh = {
        .module = module, .refusal = program->refusal, .counts_at_end = program_counts_at_end(program)};
    if (!program->refusal)
        layout_encode(&fresh, program);
    return layouts_add(fresh, program->counter_count, &program->refusal);
}
