#include "preload/rewrite/copy/copy.h"

#include <string.h>

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/copy/bracket_hooks.h"
#include "preload/rewrite/copy/edges.h"
#include "preload/rewrite/copy/leaving_test.h"
#include "preload/rewrite/copy/probes.h"
#include "preload/rewrite/copy/slot_probes.h"

enum {
    FUNCTION_ALIGNMENT = 16,
    WIDE_FUNCTION_ALIGNMENT = 64,
    BLOCK_ALIGNMENT = 32,
    MOST_ALIGNED_CODE = 1 << 20,
    LONG_BRANCH_SIZE = 6
};

/* After a jump, the processor fetches only up to the end of an aligned window, and a counter fills much of
 * one. The padding makes a copy a third larger, which in a large module takes the gain away again. */
static bool aligns_widely(const struct program *program)
{
    const struct function *functions = program->functions.items;
    return program->counts &&
           functions[program->functions.count - 1].end - functions[0].start <= MOST_ALIGNED_CODE;
}

static uint32_t function_alignment(const struct program *program)
{
    return aligns_widely(program) ? WIDE_FUNCTION_ALIGNMENT : FUNCTION_ALIGNMENT;
}

/* Whether the next block of the function is aligned. Only jumps may lead there, so padding never runs. */
static bool is_padded(const struct program *program, const struct block *block)
{
    const struct function *function = block_function(program, block);
    bool runs_on = block->has_next && (!kind_is_call(block->last_kind) || block->has_return_hook);
    return !runs_on && block + 1 < program->blocks.items + function->first_block + function->block_count &&
           aligns_widely(program);
}

static void write_padding(struct assembler *assembler, uint32_t alignment, uint32_t lead)
{
    while ((assembler_offset(assembler) + lead) & (alignment - 1))
        ASSEMBLE(assembler, OPCODE_BREAKPOINT);
}

/* Whether anything is done as control leaves it. */
static bool has_exit_hooks(const struct program *program, const struct function *function)
{
    return function_has_hooks(program, function) || function_owner(program, function)->continues_calls;
}

static uint32_t measure_hook(const struct program *program, uint32_t with_slot_probe)
{
    if (program->has_slot_probes)
        return with_slot_probe;
    return PROBE_HOOK_SIZE + (program->bounds_waits ? PROBE_STUB_CALL_SIZE : 0);
}

static uint32_t measure_ending(const struct program *program, const struct block *block)
{
    const struct function *function = block_function(program, block),
                          *owner = function_owner(program, function);
    uint32_t hook = has_exit_hooks(program, function) ? measure_hook(program, SLOT_PROBE_EXIT_MAX_SIZE) : 0;
    if (block->last_kind == KIND_BRANCH && block->taken != NOWHERE)
        return LONG_BRANCH_SIZE - SHORT_JUMP_SIZE;
    if (kind_is_direct_jump(block->last_kind))
        return (block->taken == NOWHERE ? hook : 0) + SHORT_JUMP_SIZE + LONG_JUMP_SIZE;
    if (block->ends_in_probe)
        return LONG_JUMP_SIZE;
    if (block->last_kind == KIND_SYSTEM_CALL)
        return FORK_CHECK_SIZE;
    if (kind_is_call(block->last_kind))
        return 2 * LONG_JUMP_SIZE + (block->call_form == CALL_EMULATED ? EMULATED_CALL_MAX_SIZE : 0);
    if (block->last_kind != KIND_INDIRECT_JUMP || !hook || !owner->has_cases)
        return block->last_kind == KIND_INDIRECT_JUMP || block->last_kind == KIND_RETURN ? hook : 0;
    return hook + leaving_test_size(program, owner);
}

static uint32_t measure_block(const struct program *program, const struct block *block)
{
    uint32_t size = block->end - block->start + measure_ending(program, block) +
                    measure_edges(program, block) + bracket_hooks_measure(program, block);
    if (block->counter != NOWHERE)
        size += block->live & FLAGS_OTHERS ? PROBE_COUNT_SAVING_SIZE : PROBE_COUNT_SIZE;
    if (program->marks[block->start] & MARK_LANDING)
        size += PROBE_STUB_CALL_SIZE;
    if (is_padded(program, block))
        size += BLOCK_ALIGNMENT - 1;
    return block->has_next ? size : size + LONG_JUMP_SIZE;
}

/* Leaves in each block's `copy` the most bytes that can come before it, to choose short jumps by. */
size_t copy_measure(struct program *program)
{
    size_t size = STUB_COUNT * sizeof(void *);
    FOR_EACH(function, program->functions)
    {
        if (!function_is_rewritten(program, function))
            continue;
        size += function_alignment(program) + ENTRY_CHECK_FULL_SIZE + LONG_JUMP_SIZE + PROBE_COUNT_SIZE +
                measure_hook(program, SLOT_PROBE_ENTRY_SIZE);
        size_t apart = 0;
        FOR_EACH_BLOCK(block, program, function)
        {
            block->copy = (uint32_t)size;
            size += measure_block(program, block);
            apart += counts_taken_apart(program, block) ? measure_edge(taken_block(program, block)) : 0;
        }
        size += apart;
    }
    return size;
}

const struct block *copy_find_block(const struct program *program, int64_t offset)
{
    const struct block *block = blocks_find(program, offset);
    return block && function_is_rewritten(program, block_function(program, block)) ? block : NULL;
}

const uint8_t *copy_destination(const struct program *program, const uint8_t *copy, int64_t offset)
{
    const struct block *block = copy_find_block(program, offset);
    return block ? copy + copy_offset(program, block, ARRIVAL_CALL)
                 : (const uint8_t *)((uintptr_t)program->base + offset);
}

static void write_jump_out(struct writer *writer, int condition, int64_t offset)
{
    const struct block *target = copy_find_block(writer->program, offset);
    if (target) {
        write_jump_to_block(writer, condition, target, ARRIVAL_CALL);
        return;
    }
    write_opcode(writer->assembler, condition, false);
    assemble_distance(writer->assembler, (const void *)((uintptr_t)writer->program->base + offset));
}

/* The hook and the leaving instruction stand at the entry, where the stack is the same. The unwind rules of
 * an epilogue still look for popped registers below the stack pointer, and the hook overwrites them. */
static void write_exit_hook(struct writer *writer)
{
    const struct function *function = writer->function;
    if (function->is_split_part)
        function = function_owner(writer->program, function);
    if (bracket_write_leaving(writer, function->start)) {
        assembler_stand_at(writer->assembler, function->start, 0);
        return;
    }
    bool is_hooked = function_has_hooks(writer->program, function);
    const uint8_t *entry = writer->program->base + function->start;
    bool returns = writer->block->last_kind == KIND_RETURN;
    if (is_hooked && writer->program->bounds_waits)
        probe_call_stub(writer->assembler, function->start, 0, STUB_FUNCTION_ENDS);
    enum probe_stub stub =
        is_hooked && returns ? probe_return_stub(value_choice_of((uintptr_t)entry)) : STUB_EXIT;
    if (is_hooked && writer->program->has_slot_probes && stub == STUB_EXIT)
        slot_probe_exit(writer, function);
    else if (is_hooked)
        probe_hook(writer->assembler, function->start, stub, entry);
    assembler_stand_at(writer->assembler, is_hooked ? function->start : writer->last, 0);
}

static void write_taken_jump(struct writer *writer, int condition)
{
    const struct block *block = writer->block, *taken = taken_block(writer->program, block);
    if (taken && block->counts_taken) {
        write_counted_edge(writer, taken, taken_counter(block));
        return;
    }
    if (taken) {
        assembler_stand_at(writer->assembler, writer->last, 0);
        write_jump_to_block(writer, condition, taken, ARRIVAL_PLAIN);
        return;
    }
    if (block->counts_taken)
        probe_count(writer->assembler, writer->last, counter_offset(writer, taken_counter(block)));
    write_exit_hook(writer);
    write_jump_out(writer, condition, block_target(writer->program, block));
}

static void write_direct_jump(struct writer *writer)
{
    struct assembler *assembler = writer->assembler;
    const struct block *block = writer->block;
    const uint8_t *end = writer->program->base + block->end;
    int condition =
        block->last_kind == KIND_JUMP ? ALWAYS : end[block->last_size < LONG_JUMP_SIZE ? -2 : -5] & 15;
    bool needs_hook = block->taken == NOWHERE && has_exit_hooks(writer->program, writer->function);
    if (block->last_kind == KIND_JUMP ||
        (block->last_kind == KIND_BRANCH && !needs_hook && !block->counts_taken)) {
        write_taken_jump(writer, condition);
        return;
    }
    assembler_stand_at(assembler, writer->last, 0);
    if (counts_taken_apart(writer->program, block)) {
        write_opcode(assembler, condition, false);
        assembler->next += sizeof(int32_t);
        LIST_ADD(writer->counted_branches, assembler_offset(assembler), block);
        return;
    }
    if (block->last_kind == KIND_LOOP) {
        assemble_bytes(assembler, end - block->last_size, block->last_size - 1);
        ASSEMBLE(assembler, SHORT_JUMP_SIZE);
        assembler_stand_at(assembler, writer->last, 0);
    }
    write_opcode(assembler, block->last_kind == KIND_LOOP ? ALWAYS : condition ^ 1, true);
    uint8_t *not_taken = assembler->next++;
    write_taken_jump(writer, ALWAYS);
    *not_taken = (uint8_t)(assembler->next - not_taken - 1);
}

static void write_call(struct writer *writer)
{
    struct assembler *assembler = writer->assembler;
    const uint8_t *code = writer->program->base + writer->last;
    bracket_write_before_call(writer);
    if (writer->block->call_form == CALL_IN_PLACE) {
        assembler_stand_at(assembler, writer->last, 0);
        assemble_jump(assembler, code);
        return;
    }
    struct instruction instruction = program_decode(writer->program, writer->last, writer->block->end);
    note_held_address(writer, assemble_push_return(assembler, writer->last, code + instruction.size), NULL);
    if (instruction.kind == KIND_CALL)
        write_jump_out(writer, ALWAYS, block_target(writer->program, writer->block));
    else
        assemble_indirect(assembler, INDIRECT_JUMP, instruction, code, 8);
}

static void prepare_indirect_jump(struct writer *writer)
{
    const struct function *owner = function_owner(writer->program, writer->function);
    bool is_switch = owner->has_table && writer->block->adds_target;
    if (has_exit_hooks(writer->program, owner) && !is_switch) {
        if (owner->has_cases)
            leaving_test_write(writer->program, writer->assembler, writer->block, writer->size);
        write_exit_hook(writer);
    } else {
        assembler_stand_at(writer->assembler, writer->last, 0);
    }
}

/* Of a block's last instruction. Among counters, such a nop would align nothing. */
static bool only_aligns_next(const struct program *program, const struct block *block)
{
    return program->counts && block->last_kind == KIND_NOP && block->last_size > 1 && block->has_next &&
           block->end % sizeof(uint64_t) == 0;
}

static void write_last_instruction(struct writer *writer)
{
    const struct block *block = writer->block;
    if (kind_is_direct_jump(block->last_kind)) {
        write_direct_jump(writer);
        return;
    }
    if (kind_is_call(block->last_kind)) {
        write_call(writer);
        return;
    }
    if (block->ends_in_probe) {
        assembler_stand_at(writer->assembler, writer->last, 0);
        assemble_jump(writer->assembler, writer->program->base + writer->last);
        return;
    }
    if (only_aligns_next(writer->program, block))
        return;
    struct instruction instruction = program_decode(writer->program, writer->last, block->end);
    write_case_tests(writer, instruction.first_register);
    if (instruction.kind == KIND_INDIRECT_JUMP)
        prepare_indirect_jump(writer);
    else if (instruction.kind == KIND_RETURN)
        write_exit_hook(writer);
    else
        assembler_stand_at(writer->assembler, writer->last, 0);
    assemble_moved(writer->assembler, instruction, writer->program->base + writer->last);
    if (instruction.kind == KIND_SYSTEM_CALL && writer->program->counts)
        probe_fork_check(writer->assembler, block->has_next ? block->end : writer->last);
    write_counted_cases(writer);
}

/* The first offset in a block where the flags that inc changes are dead, unless a fault may come before it.
 */
static uint32_t find_dead_flags(struct program *program, const struct block *block)
{
    if (!(block->live & FLAGS_OTHERS))
        return block->start;
    for (uint32_t offset = block->start; offset < block->end;) {
        struct instruction instruction = program_decode(program, offset, block->end);
        if (instruction.kills & ~instruction.reads & FLAGS_OTHERS)
            return offset;
        if (instruction.may_fault)
            break;
        offset += instruction.size;
    }
    bool ends_dead = !block->may_fault && (kind_is_call(block->last_kind) || block->last_kind == KIND_RETURN);
    return ends_dead ? block->end - block->last_size : NOWHERE;
}

static void write_run(struct writer *writer, uint32_t offset, uint32_t end)
{
    if (offset == end)
        return;
    assembler_stand_at(writer->assembler, offset, 0);
    if (!writer->block->is_relative) {
        assemble_bytes(writer->assembler, writer->program->base + offset, end - offset);
        return;
    }
    while (offset < end) {
        struct instruction instruction = program_decode(writer->program, offset, end);
        assemble_moved(writer->assembler, instruction, writer->program->base + offset);
        offset += instruction.size;
    }
}

static void write_instructions(struct writer *writer)
{
    struct assembler *assembler = writer->assembler;
    const struct block *block = writer->block;
    uint32_t offset = block->start, counter = counter_offset(writer, block->counter);
    if (block->counter != NOWHERE) {
        uint32_t dead = find_dead_flags(writer->program, block);
        if (dead == NOWHERE) {
            probe_count_saving_flags(assembler, offset, counter);
        } else {
            write_run(writer, offset, dead);
            probe_count(assembler, offset = dead, counter);
        }
    }
    write_run(writer, offset, writer->last);
    write_last_instruction(writer);
    if (block->counts_next)
        write_next_edge(writer);
    if (kind_falls_through(block->last_kind) && !kind_is_call(block->last_kind) && !block->has_next) {
        assembler_stand_at(assembler, writer->last, 0);
        write_jump_out(writer, ALWAYS, block->end);
    }
}

/* A jump back to the original, and then what its call will lead to: the count, on the way to the callee. */
static void write_staying_block(struct writer *writer)
{
    const struct block *block = writer->block;
    assembler_stand_at(writer->assembler, block->start, 0);
    assemble_jump(writer->assembler, writer->program->base + block->start);
    if (block->counter == NOWHERE)
        return;
    assembler_stand_at(writer->assembler, writer->last, 8);
    probe_increment(writer->assembler, counter_offset(writer, block->counter));
    assembler_stand_at(writer->assembler, writer->last, 8);
    write_jump_out(writer, ALWAYS, block_target(writer->program, block));
}

static void write_entry(struct writer *writer, struct function *function)
{
    struct program *program = writer->program;
    struct assembler *assembler = writer->assembler;
    uint32_t lead = program->counts ? ENTRY_CHECK_FULL_SIZE : SHORT_JUMP_SIZE;
    write_padding(assembler, function_alignment(program), lead);
    if (program->counts)
        probe_entry_check(assembler, function->start);
    else
        probe_jump_slot(assembler, function->start, SHORT_JUMP_SIZE);
    function->copy = assembler_offset(assembler);
    /* The first instruction must be as long as a jump, as a counter does. */
    if (program->traces_calls)
        probe_jump_slot(assembler, function->start, LONG_JUMP_SIZE);
    if (function->entry_counter != NOWHERE)
        probe_count(assembler, function->start, counter_offset(writer, function->entry_counter));
    if (!function_has_hooks(program, function))
        return;
    const uint8_t *entry = program->base + function->start;
    enum probe_stub stub = probe_entry_stub(value_choice_of((uintptr_t)entry));
    if (program->has_slot_probes && stub == STUB_ENTER)
        slot_probe_entry(writer, function);
    else
        probe_hook(assembler, function->start, stub, entry);
    if (program->bounds_waits)
        probe_call_stub(assembler, function->start, 0, STUB_LIBRARY_BEGINS);
}

static void write_function(struct writer *writer, struct function *function)
{
    struct program *program = writer->program;
    writer->function = function;
    if (!function->is_split_part)
        write_entry(writer, function);
    FOR_EACH_BLOCK(block, program, function)
    {
        block->copy = assembler_offset(writer->assembler);
        writer->limit = block->copy + measure_block(program, block);
        writer->block = block;
        writer->last = block->end - block->last_size;
        if (program->marks[block->start] & MARK_LANDING && program->traces_calls)
            probe_call_stub(writer->assembler, block->start, 0, STUB_RESUME);
        if (block->call_form == CALL_STAYS)
            write_staying_block(writer);
        else
            write_instructions(writer);
        bracket_write_return_hook(writer);
        if (is_padded(program, block))
            write_padding(writer->assembler, BLOCK_ALIGNMENT, 0);
    }
    write_counted_branches(writer);
}

/* Assembly code may give its answer in the flags. Nothing is known of callers that were not rewritten. */
static bool may_return_flags(const struct program *program)
{
    FOR_EACH(block, program->blocks)
    if (block->follows_call && block->live)
        return true;
    FOR_EACH(function, program->functions)
    if (!function_is_rewritten(program, function))
        return true;
    return false;
}

void copy_write(struct program *program, struct assembler *assembler, size_t size, uint32_t counters)
{
    struct writer writer = {.program = program, .assembler = assembler, .size = size, .counters = counters};
    writer.exits_keep_flags = program->traces_calls && may_return_flags(program);
    probe_stub_table(assembler, writer.exits_keep_flags);
    FOR_EACH(function, program->functions)
    if (function_is_rewritten(program, function))
        write_function(&writer, function);
    program->copy_size = assembler_offset(assembler);
    FOR_EACH(jump, writer.forward_jumps)
    {
        int32_t distance =
            (int32_t)(copy_offset(program, &program->blocks.items[jump->block], jump->arrival) - jump->end);
        size_t operand_size = jump->is_short ? 1 : sizeof distance;
        assembler->is_out_of_reach |= jump->is_short && distance > INT8_MAX;
        memcpy(assembler->start + jump->end - operand_size, &distance, operand_size);
    }
    if (writer.forward_jumps.memory.failed || writer.counted_branches.memory.failed ||
        assembler->origins.memory.failed)
        program->refusal = REFUSAL_NO_MEMORY;
    else if (assembler->is_out_of_reach)
        program->refusal = REFUSAL_TOO_LARGE;
    LIST_FREE(writer.forward_jumps);
    LIST_FREE(writer.counted_branches);
}
