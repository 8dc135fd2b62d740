/* The first pass over the instructions: where they start, and what they refer to. */
#include "preload/rewrite/analysis.h"

enum {
    SPLIT_STACK_LIMIT = 0x70 /* from fs. __morestack resumes such a function past its return address. */
};

struct scan {
    struct program *program;
    struct function *function;
    uint32_t number;
    unsigned sums;     /* since the last jump or call */
    uint8_t added[16]; /* to each register that holds a sum */
    enum instruction_kind previous;
};

static void note_jump(struct scan *scan, struct instruction instruction, uint32_t target)
{
    if (target >= scan->function->start && target < scan->function->end)
        scan->program->marks[target] |= MARK_LEADER;
    else
        program_refer(scan->program, scan->number, target,
                      instruction.kind == KIND_JUMP ? REFERENCE_JUMP : REFERENCE_BRANCH);
}

static bool may_be_table(const struct program *program, uint32_t place)
{
    uintptr_t address = (uintptr_t)program->base + place;
    const Elf64_Phdr *segment = place % 4 ? NULL : module_segment_of(program->module, address, 4);
    return segment && !(segment->p_flags & PF_W) && !program_function_at(program, place) &&
           program_function_at(program, program_place(program, address + read_int32(program->base + place)));
}

static void note_relative(struct scan *scan, struct instruction instruction, const uint8_t *code)
{
    struct program *program = scan->program;
    uint32_t target = program_place(program, (uintptr_t)code + instruction_distance(instruction, code));
    if (target == NOWHERE)
        return;
    if (instruction.kind == KIND_CALL) {
        program->marks[target] |= MARK_CALLED;
    } else if (instruction.operand == OPERAND_TARGET) {
        note_jump(scan, instruction, target);
    } else if (instruction.operand == OPERAND_ADDRESS) {
        program_refer(program, scan->number, target, REFERENCE_ADDRESS);
        if (may_be_table(program, target))
            LIST_ADD(program->tables, target, scan->number, instruction.first_register, 0);
    } else {
        struct function *holder = program_function_at(program, target);
        program->marks[target] |= MARK_REFERRED;
        if (holder)
            function_refuse(holder, REFUSAL_READ_AS_DATA);
    }
}

static void note_operand(struct scan *scan, struct instruction instruction, const uint8_t *code)
{
    struct program *program = scan->program;
    if (instruction_is_relative(instruction))
        note_relative(scan, instruction, code);
    else if (instruction.operand == OPERAND_NUMBER && !program->module->bias)
        program_refer(program, scan->number,
                      program_place(program, (uint32_t)read_int32(code + instruction.field)),
                      REFERENCE_GUESS);
    else if (instruction.operand == OPERAND_THREAD &&
             read_int32(code + instruction.field) == SPLIT_STACK_LIMIT)
        function_refuse(scan->function, REFUSAL_CONVENTION);
    else if (instruction.operand == OPERAND_SEGMENT)
        function_refuse(scan->function, REFUSAL_SEGMENT_IN_USE);
}

static void note_kind(struct scan *scan, struct instruction instruction)
{
    struct function *function = scan->function;
    scan->sums = instruction_track_sums(instruction, scan->sums);
    if (instruction.kind == KIND_ADD) {
        scan->added[instruction.first_register] = instruction.second_register;
    } else if (instruction.kind == KIND_INDIRECT_JUMP) {
        function->jumps_indirectly = true;
        if (scan->sums >> instruction.first_register & 1)
            function->table_registers |=
                1U << instruction.first_register | 1U << scan->added[instruction.first_register];
    } else if (instruction.kind == KIND_UNMOVABLE) {
        function_refuse(function, REFUSAL_INSTRUCTION);
    } else if (instruction.kind == KIND_BREAKPOINT && kind_falls_through(scan->previous) &&
               !kind_is_call(scan->previous)) {
        /* Not filling: a debugger or a uprobe may have put it over an instruction. */
        function_refuse(function, REFUSAL_BREAKPOINT);
    }
    if (!kind_falls_through(instruction.kind) || kind_is_call(instruction.kind))
        scan->sums = 0;
    scan->previous = instruction.kind;
}

static void scan_function(struct program *program, struct function *function)
{
    struct scan scan = {
        .program = program, .function = function, .number = function_number(program, function)};
    function->first_instruction = program->instructions.count;
    if (!LIST_RESERVE(program->instructions, function->end - function->start)) {
        program->refusal = REFUSAL_NO_MEMORY;
        return;
    }
    for (uint32_t place = function->start; place < function->end;) {
        struct instruction instruction = program_decode(program, place, function->end);
        if (!instruction.size) {
            function->refusal = REFUSAL_UNDECODABLE;
            return;
        }
        program->marks[place] |= MARK_INSTRUCTION;
        program->instructions.items[program->instructions.count++] = instruction;
        if (instruction.operand)
            note_operand(&scan, instruction, program->base + place);
        note_kind(&scan, instruction);
        place += instruction.size;
    }
    /* Assembly code may run on into a range that starts within a frame. */
    if (kind_falls_through(scan.previous) && !kind_is_call(scan.previous) &&
        scan.number + 1 < program->functions.count && function[1].start == function->end)
        program_refer(program, scan.number, function->end, REFERENCE_JUMP);
}

void scan_code(struct program *program)
{
    FOR_EACH(function, program->functions)
    {
        scan_function(program, function);
        if (function->refusal == REFUSAL_SEGMENT_IN_USE && program->counts)
            program->refusal = REFUSAL_SEGMENT_IN_USE;
    }
}
