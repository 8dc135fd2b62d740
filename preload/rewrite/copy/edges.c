#include "preload/rewrite/copy/edges.h"

#include "preload/rewrite/copy/probes.h"

enum { CASE_TEST_SIZE = 9, CONDITION_NOT_EQUAL = 5 };

uint32_t measure_edge(const struct block *target)
{
    return (target && target->live & FLAGS_OTHERS ? PROBE_COUNT_SAVING_SIZE : PROBE_COUNT_SIZE) +
           LONG_JUMP_SIZE;
}

const struct block *taken_block(const struct program *program, const struct block *block)
{
    return block->taken == NOWHERE ? NULL : &program->blocks.items[block->taken];
}

bool counts_taken_apart(const struct program *program, const struct block *block)
{
    return block->counts_taken && block->taken != NOWHERE && taken_block(program, block) > block;
}

uint32_t measure_edges(const struct program *program, const struct block *block)
{
    uint32_t size = block->counts_next ? measure_edge(block + 1) : 0;
    if (block->counts_taken && !counts_taken_apart(program, block))
        size += measure_edge(taken_block(program, block));
    FOR_EACH_CASE(edge, program, block)
    if (edge->counter != NOWHERE)
        size += CASE_TEST_SIZE + measure_edge(&program->blocks.items[edge->to]);
    return size;
}

static void write_edge_count(struct writer *writer, const struct block *target, uint32_t counter)
{
    if (target->live & FLAGS_OTHERS)
        probe_count_saving_flags(writer->assembler, target->start, counter_offset(writer, counter));
    else
        probe_count(writer->assembler, target->start, counter_offset(writer, counter));
}

void write_counted_edge(struct writer *writer, const struct block *target, uint32_t counter)
{
    write_edge_count(writer, target, counter);
    assembler_stand_at(writer->assembler, target->start, 0);
    write_jump_to_block(writer, ALWAYS, target, ARRIVAL_COUNTED);
}

uint32_t taken_counter(const struct block *block)
{
    return block->edge_counter + block->counts_next;
}

void write_next_edge(struct writer *writer)
{
    const struct block *next = writer->block + 1;
    if (next->adds_edges_in && next->counter != NOWHERE)
        write_counted_edge(writer, next, writer->block->edge_counter);
    else
        write_edge_count(writer, next, writer->block->edge_counter);
}

void write_counted_branches(struct writer *writer)
{
    FOR_EACH(branch, writer->counted_branches)
    {
        assemble_distance(
            &(struct assembler){.next = writer->assembler->start + branch->end - sizeof(int32_t)},
            writer->assembler->next);
        write_counted_edge(writer, taken_block(writer->program, branch->block), taken_counter(branch->block));
    }
    writer->counted_branches.count = 0;
}

void write_case_tests(struct writer *writer, unsigned target_register)
{
    struct assembler *assembler = writer->assembler;
    FOR_EACH_CASE(edge, writer->program, writer->block)
    {
        const struct block *target = &writer->program->blocks.items[edge->to];
        if (edge->counter == NOWHERE || edge->table != NOWHERE)
            continue;
        assembler_stand_at(assembler, writer->last, 0);
        ASSEMBLE(assembler, 0x48 | target_register >> 3, 0x81, 0xf8 | (target_register & 7)); /* cmp */
        assemble_int32(assembler, (int64_t)(uintptr_t)(writer->program->base + target->start));
        assembler_stand_at(assembler, writer->last, 0);
        write_opcode(assembler, CONDITION_NOT_EQUAL, true);
        uint8_t *other = assembler->next++;
        write_counted_edge(writer, target, edge->counter);
        *other = (uint8_t)(assembler->next - other - 1);
    }
}

void write_counted_cases(struct writer *writer)
{
    FOR_EACH_CASE(edge, writer->program, writer->block)
    {
        if (edge->counter == NOWHERE || edge->table == NOWHERE)
            continue;
        edge->copy = assembler_offset(writer->assembler);
        write_counted_edge(writer, &writer->program->blocks.items[edge->to], edge->counter);
    }
}
