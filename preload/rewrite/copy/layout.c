#include "preload/rewrite/copy/layout.h"

#include "preload/rewrite/analysis/analysis.h"
#include "recorder/base/varint.h"

static void put(struct layout *layout, uint64_t value)
{
    if (LIST_RESERVE(layout->bytes, VARINT_MAX_SIZE))
        layout->bytes.count =
            (uint32_t)(put_varint(layout->bytes.items + layout->bytes.count, value) - layout->bytes.items);
}

static bool ends_in_call(const struct program *program, const struct block *block)
{
    if (block->last_kind == KIND_INDIRECT_JUMP)
        return !function_owner(program, block_function(program, block))->has_cases;
    return kind_is_call(block->last_kind) || (block->last_kind == KIND_JUMP && block->taken == NOWHERE);
}

/* A function can be refused after its blocks were cut. The layout omits those, so they do not count in the
 * distance to a cold part beyond them. `omitted` says how many lie before each function. */
static uint32_t distance_to_taken(const struct program *program, const struct block *block,
                                  const uint32_t *omitted)
{
    const struct block *taken = &program->blocks.items[block->taken];
    return (uint32_t)(taken - block) - (omitted[taken->function] - omitted[block->function]);
}

static void encode_blocks(struct layout *layout, const struct program *program,
                          const struct function *function, const uint32_t *omitted)
{
    uint32_t end = function->start;
    FOR_EACH_BLOCK(block, program, function)
    {
        put(layout, (uint64_t)(block->end - block->start) << BLOCK_SIZE_SHIFT | block->terms |
                        (ends_in_call(program, block) ? BLOCK_ENDS_IN_CALL : 0) |
                        (block->start > end ? BLOCK_HAS_GAP : 0));
        if (block->start > end)
            put(layout, block->start - end);
        if (block->terms & BLOCK_ADDS_TAKEN)
            put(layout, distance_to_taken(program, block, omitted));
        end = block->end;
    }
}

/* Without counters, only the functions that were refused are worth the space. */
static void encode_functions(struct layout *layout, const struct program *program, const uint32_t *omitted)
{
    uint64_t origin = program->module->start - program->module->bias, end = 0;
    FOR_EACH(function, program->functions)
    {
        const struct function *owner = function_owner(program, function);
        if (!program->counts && !owner->refusal)
            continue;
        put(layout, origin + function->start - end);
        put(layout, function->end - function->start);
        put(layout, (function->is_split_part ? FUNCTION_IS_SPLIT_PART : 0) |
                        (function->entry_counter != NOWHERE ? FUNCTION_HAS_ENTRY_COUNTER : 0));
        put(layout, owner->refusal);
        if (function->is_split_part)
            put(layout, zigzag_encode((int64_t)owner->start - function->start));
        put(layout, owner->refusal ? 0 : function->block_count);
        if (!owner->refusal)
            encode_blocks(layout, program, function, omitted);
        end = origin + function->end;
    }
}

void layout_encode(struct layout *layout, const struct program *program)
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
    encode_functions(layout, program, omitted.items);
    LIST_FREE(omitted);
}

struct layout *layout_prepare(struct program *program, struct loaded_module *module)
{
    struct layout fresh = {.module = module, .refusal = program->refusal};
    if (!program->refusal)
        layout_encode(&fresh, program);
    return layouts_add(fresh, program->counter_count, &program->refusal);
}
