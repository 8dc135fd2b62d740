#include "preload/rewrite/copy/writer.h"

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/copy/probes.h"

uint32_t copy_offset(const struct program *program, const struct block *block, enum arrival arrival)
{
    if (arrival == ARRIVAL_COUNTED && block->adds_edges_in && block->counter != NOWHERE)
        return block->copy + PROBE_COUNT_SIZE;
    return arrival == ARRIVAL_CALL && block_is_entry(program, block) ? block_function(program, block)->copy
                                                                     : block->copy;
}

void write_opcode(struct assembler *assembler, int condition, bool is_short)
{
    if (condition == ALWAYS)
        ASSEMBLE(assembler, is_short ? OPCODE_SHORT_JUMP : OPCODE_LONG_JUMP);
    else if (is_short)
        ASSEMBLE(assembler, OPCODE_SHORT_BRANCH | condition);
    else
        ASSEMBLE(assembler, 0x0f, 0x80 | condition);
}

void write_jump_to_block(struct writer *writer, int condition, const struct block *target,
                         enum arrival arrival)
{
    struct assembler *assembler = writer->assembler;
    if (target <= writer->block) {
        const uint8_t *address = assembler->start + copy_offset(writer->program, target, arrival);
        ptrdiff_t distance = address - (assembler->next + SHORT_JUMP_SIZE);
        write_opcode(assembler, condition, distance >= INT8_MIN);
        if (distance >= INT8_MIN)
            ASSEMBLE(assembler, (uint8_t)distance);
        else
            assemble_distance(assembler, address);
        return;
    }
    bool is_short = target->function == writer->block->function &&
                    writer->limit - assembler_offset(assembler) +
                            copy_offset(writer->program, target, arrival) - writer->block[1].copy <=
                        INT8_MAX;
    write_opcode(assembler, condition, is_short);
    assembler->next += is_short ? 1 : 4;
    LIST_ADD(writer->forward_jumps, assembler_offset(assembler),
             (uint32_t)(target - writer->program->blocks.items), is_short, arrival);
}

void note_held_address(const struct writer *writer, const uint8_t *word, const struct import *import)
{
    struct program *program = writer->program;
    if (program->is_for_cache)
        LIST_ADD(program->held_addresses, (uint32_t)(word - writer->assembler->start),
                 import ? (uint32_t)(import - program->imports.items) : NOWHERE);
}

uint32_t counter_offset(const struct writer *writer, uint32_t counter)
{
    return writer->counters + counter * (uint32_t)sizeof(uint64_t);
}
