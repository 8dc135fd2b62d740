/* Finds the tables of `goto *(&&base + offsets[i])`: 32-bit distances from a label of the function. Their
 * targets become labels, which does no harm if a table was other data. If one is missed, the code that only
 * it leads to makes blocks_build refuse the function. */
#include "preload/rewrite/analysis/analysis.h"

static bool starts_instruction(const struct program *program, const struct function *function, int64_t offset)
{
    return offset > function->start && offset < function->end && program->marks[offset] & MARK_INSTRUCTION;
}

/* The target of an entry, or NOWHERE if it is none. */
static uint32_t read_entry(const struct program *program, const struct function *function, uint32_t base,
                           uintptr_t entry)
{
    const Elf64_Phdr *segment = entry % 4 ? NULL : module_segment_of(program->module, entry, 4);
    if (!segment || (segment->p_flags & (PF_R | PF_W)) != PF_R)
        return NOWHERE;
    int64_t target = (int64_t)base + read_int32((const uint8_t *)entry);
    return starts_instruction(program, function, target) ? (uint32_t)target : NOWHERE;
}

static void read_table(struct program *program, struct function *function, uint32_t base, uintptr_t table)
{
    if (read_entry(program, function, base, table + 4) == NOWHERE)
        return;
    for (uint32_t target; (target = read_entry(program, function, base, table)) != NOWHERE; table += 4) {
        program->marks[target] |= MARK_LABEL;
        function->has_cases = true;
        function->has_table |= target != base;
    }
}

static void read_tables(struct program *program, struct function *function, uint32_t base)
{
    const struct instruction *instruction = &program->instructions.items[function->first_instruction];
    for (uint32_t offset = function->start; offset < function->end; offset += instruction++->size) {
        const uint8_t *code = program->code + offset;
        if (instruction->operand == OPERAND_ADDRESS)
            read_table(program, function, base, program_target(program, *instruction, code));
        else if (!program->module->bias && instruction->size > 4) /* it may end in an absolute address */
            read_table(program, function, base, (uint32_t)read_int32(code + instruction->size - 4));
    }
}

void label_tables_find(struct program *program)
{
    FOR_EACH(reference, program->references)
    {
        struct function *function = &program->functions.items[reference->to];
        if (reference->from == reference->to && reference->kind >= REFERENCE_ADDRESS &&
            function->jumps_indirectly && !function->refusal &&
            starts_instruction(program, function, reference->target))
            read_tables(program, function, reference->target);
    }
}
