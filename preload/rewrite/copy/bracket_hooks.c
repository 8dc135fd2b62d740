#include "preload/rewrite/copy/bracket_hooks.h"

#include "preload/rewrite/copy/probes.h"
#include "preload/rewrite/plan/imports.h"
#include "preload/rewrite/plan/plan.h"
#include "recorder/calls/open_ended.h"

enum { PAIR_HOOK_SIZE = 31, TARGET_HOOK_MAX_SIZE = 20 + INSTRUCTION_MAX_SIZE };

static bool ends_open_call(const struct program *program, const struct block *block)
{
    return block->last_kind == KIND_RETURN &&
           function_owner(program, block_function(program, block))->continues_calls;
}

uint32_t bracket_return_hook_size(const struct block *block)
{
    return !block->has_return_hook          ? 0
           : block->bracket == BRACKET_PAIR ? PAIR_HOOK_SIZE
                                            : PROBE_STUB_CALL_SIZE;
}

uint32_t bracket_hooks_measure(const struct program *program, const struct block *block)
{
    if (ends_open_call(program, block))
        return PROBE_STUB_CALL_SIZE;
    return (block->bracket ? TARGET_HOOK_MAX_SIZE : 0) + bracket_return_hook_size(block);
}

static void load_rdi(struct assembler *assembler, uint64_t value)
{
    ASSEMBLE(assembler, 0x48, 0xbf); /* movabs $value, %rdi */
    assemble_bytes(assembler, &value, sizeof value);
}

static void write_pair_hook(struct writer *writer, bool is_entry)
{
    struct assembler *assembler = writer->assembler;
    uintptr_t key = imports_of_block(writer->program, writer->block)->key;
    enum value_choice values = value_choice_of(key);
    uint32_t offset = is_entry ? writer->last : writer->block->end;
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0x6a, 0); /* push $0 */
    assembler_stand_at(assembler, offset, 8);
    ASSEMBLE(assembler, 0x57); /* push %rdi */
    assembler_stand_at(assembler, offset, 16);
    load_rdi(assembler, key);
    probe_call_stub(assembler, offset, 16, is_entry ? probe_entry_stub(values) : STUB_LIBRARY_ENDS);
    probe_call_stub(assembler, offset, 16, is_entry ? STUB_LIBRARY_BEGINS : probe_return_stub(values));
    ASSEMBLE(assembler, 0x5f); /* pop %rdi */
    assembler_stand_at(assembler, offset, 8);
    assemble_move_stack(assembler, 8);
}

static uint64_t known_target(const struct writer *writer, const struct import *import)
{
    const struct function *callee = brackets_callee(writer->program, writer->block);
    if (callee && callee->continues_calls)
        return TARGET_CONTINUES;
    if (import && import->key && function_has_hooks(writer->program, writer->function))
        return import->key;
    return import && import->may_be_measured && import->entry ? import->entry : TARGET_UNMEASURED;
}

static void write_target_hook(struct writer *writer, uint32_t offset, enum probe_stub stub)
{
    struct assembler *assembler = writer->assembler;
    struct program *program = writer->program;
    const struct block *block = writer->block;
    const struct import *import = imports_of_block(program, block);
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0x57); /* push %rdi */
    assembler_stand_at(assembler, offset, 8);
    if (import || kind_is_direct_jump(block->last_kind)) {
        uint64_t target = known_target(writer, import);
        load_rdi(assembler, target);
        if (import && import->entry && target == import->entry)
            note_held_address(writer, assembler->next - sizeof target, import);
        assembler_stand_at(assembler, offset, 8);
        ASSEMBLE(assembler, 0x57);
    } else {
        assemble_indirect(assembler, INDIRECT_PUSH, program_decode(program, writer->last, block->end),
                          program->base + writer->last, 8);
    }
    assembler_stand_at(assembler, offset, 16);
    ASSEMBLE(assembler, 0x48, 0x8d, 0x3d); /* lea offset(%rip), %rdi */
    assemble_distance(assembler, program->base + offset);
    probe_call_stub(assembler, offset, 16, stub);
    ASSEMBLE(assembler, 0x5f); /* pop %rdi, twice */
    assembler_stand_at(assembler, offset, 8);
    ASSEMBLE(assembler, 0x5f);
}

void bracket_write_before_call(struct writer *writer)
{
    if (writer->block->bracket == BRACKET_PAIR)
        write_pair_hook(writer, true);
    else if (writer->block->bracket == BRACKET_OPEN)
        write_target_hook(writer, writer->last, STUB_OPEN_CALL);
}

void bracket_write_return_hook(struct writer *writer)
{
    const struct block *block = writer->block;
    if (block->has_return_hook && block->bracket == BRACKET_PAIR)
        write_pair_hook(writer, false);
    else if (block->has_return_hook)
        probe_call_stub(writer->assembler, block->end, 0, STUB_RETURNED);
}

bool bracket_write_leaving(struct writer *writer, uint32_t entry)
{
    bool has_hooks = function_has_hooks(writer->program, writer->function);
    if (writer->block->bracket == BRACKET_TAIL)
        write_target_hook(writer, entry, has_hooks ? STUB_TAIL_CALL : STUB_ONWARD_TAIL_CALL);
    else if (ends_open_call(writer->program, writer->block))
        probe_call_stub(writer->assembler, entry, 0, STUB_RETURNING);
    else
        return false;
    return true;
}
