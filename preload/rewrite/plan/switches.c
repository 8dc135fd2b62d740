/* Ties each indirect jump to its table, so that the places where a switch leads can be counted. Unoptimised
 * code names the table in the jump's own block. Where an optimiser has moved that away, the switch has no
 * cases here. */
#include "preload/rewrite/plan/plan.h"

enum {
    INDEXED_SIZE = 7,    /* of the shortest instruction with the operand table(,%index,8) */
    MOST_IN_TABLE = 4096 /* entries; the work on a table grows with the square of its size */
};

struct switch_jump {
    uint32_t block;
    uint32_t start; /* of its table */
    uint32_t table; /* as in struct case_edge */
};

struct switch_search {
    struct program *program;
    uint32_t first_table; /* of the function */
    LIST(struct switch_jump) jumps;
};

static uint32_t find_redirected_table(const struct switch_search *search, uint32_t function, uint32_t start)
{
    const struct program *program = search->program;
    for (uint32_t i = search->first_table;
         i < program->tables.count && program->tables.items[i].function == function; i++)
        if (program->tables.items[i].start == start && program->tables.items[i].redirected)
            return i;
    return NOWHERE;
}

static uint32_t indexed_table(const struct program *program, struct instruction instruction,
                              const uint8_t *code)
{
    const uint8_t *end = code + instruction.size;
    if (program->module->bias || instruction.size < INDEXED_SIZE || (end[-6] & 0xc7) != 0x04 ||
        (end[-5] & 0xc7) != 0xc5)
        return NOWHERE;
    return program_offset(program, (uintptr_t)(int64_t)read_int32(end - 4));
}

static void find_table(struct switch_search *search, const struct block *block)
{
    struct program *program = search->program;
    struct switch_jump jump = {(uint32_t)(block - program->blocks.items), NOWHERE, NOWHERE};
    for (uint32_t offset = block->start; offset < block->end;) {
        struct instruction instruction = program_decode(program, offset, block->end);
        const uint8_t *code = program->base + offset;
        if (block->adds_target && instruction.operand == OPERAND_ADDRESS) {
            uint32_t start =
                program_offset(program, (uintptr_t)code + instruction_distance(instruction, code));
            uint32_t table = find_redirected_table(search, block->function, start);
            if (table != NOWHERE)
                jump = (struct switch_jump){jump.block, start, table};
        } else if (!block->adds_target && indexed_table(program, instruction, code) != NOWHERE) {
            jump.start = indexed_table(program, instruction, code);
        }
        offset += instruction.size;
    }
    if (jump.start != NOWHERE)
        LIST_ADD(search->jumps, jump.block, jump.start, jump.table);
}

/* False if the offset is no case of the jump's function. */
static bool add_case(struct program *program, const struct switch_jump *jump, int64_t offset)
{
    struct block *from = &program->blocks.items[jump->block], *to = blocks_find(program, (uint64_t)offset);
    if (!to || block_function(program, to)->owner != block_function(program, from)->owner ||
        !(program->marks[to->start] & (jump->table == NOWHERE ? MARK_LABEL : MARK_CASE)))
        return false;
    uint32_t number = (uint32_t)(to - program->blocks.items);
    for (uint32_t i = program->cases.count; i-- > from->first_case;)
        if (program->cases.items[i].to == number)
            return true;
    LIST_ADD(program->cases, .from = jump->block, .to = number, .counter = NOWHERE, .table = jump->table);
    to->tables += to->tables < 2;
    return true;
}

/* Nothing gives the length of a table of addresses: it ends at the next one, or at what is no case. */
static bool add_address_cases(struct program *program, const struct switch_jump *jump, uint32_t end)
{
    uintptr_t entry = (uintptr_t)program->base + jump->start, target;
    for (uint32_t i = 0; i < MOST_IN_TABLE; i++, entry += sizeof target) {
        if (program_offset(program, entry) >= end ||
            !module_segment_of(program->module, entry, sizeof target))
            return true;
        memcpy(&target, (const void *)entry, sizeof target);
        if (!add_case(program, jump, program_offset(program, target)))
            return true;
    }
    return false;
}

static bool add_offset_cases(struct program *program, const struct switch_jump *jump)
{
    uint32_t count = program->tables.items[jump->table].redirected;
    for (uint32_t i = 0; i < count && count <= MOST_IN_TABLE; i++)
        add_case(program, jump,
                 (int64_t)jump->start + read_int32(program->base + jump->start + i * sizeof(int32_t)));
    return count <= MOST_IN_TABLE;
}

/* Jumps that share a table, as those of a threaded interpreter do, cannot be told apart by it. */
static void add_cases(struct switch_search *search, const struct switch_jump *jump)
{
    struct program *program = search->program;
    struct block *block = &program->blocks.items[jump->block];
    uint32_t end = program->size;
    FOR_EACH(other, search->jumps)
    {
        if (other != jump && other->start == jump->start)
            return;
        end = other->start > jump->start && other->start < end ? other->start : end;
    }
    block->first_case = program->cases.count;
    bool is_whole =
        jump->table == NOWHERE ? add_address_cases(program, jump, end) : add_offset_cases(program, jump);
    if (is_whole && program->cases.count > block->first_case)
        block->way = WAY_TABLE;
}

void switches_find(struct program *program)
{
    struct switch_search search = {.program = program};
    FOR_EACH(function, program->functions)
    {
        while (search.first_table < program->tables.count &&
               program->tables.items[search.first_table].function < function_number(program, function))
            search.first_table++;
        if (!function_is_rewritten(program, function) || !function_owner(program, function)->has_cases ||
            function_owner(program, function)->is_optimised)
            continue;
        search.jumps.count = 0;
        FOR_EACH_BLOCK(block, program, function)
        if (block->last_kind == KIND_INDIRECT_JUMP)
            find_table(&search, block);
        FOR_EACH(jump, search.jumps)
        add_cases(&search, jump);
    }
    program->cases.memory.failed |= search.jumps.memory.failed;
    LIST_FREE(search.jumps);
}
