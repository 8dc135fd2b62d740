/* The first pass over the instructions: where they start, and what they refer to. */
#include <fcntl.h>

#include "preload/rewrite/analysis/analysis.h"
#include "preload/rewrite/instructions/assembler.h"

enum {
    SPLIT_STACK_LIMIT = 0x70, /* from fs. __morestack resumes such a function past its return address. */
    OPCODE_RETURN = 0xc3,
    LONGEST_PROLOGUE = 64,
    CALLEE_DEPTH = 4,
    LONGEST_STRAY_CODE = 256
};

struct scan {
    struct program *program;
    struct function *function;
    uint32_t number;
    unsigned sums;     /* since the last jump or call */
    uint8_t added[16]; /* to each register that holds a sum */
    enum instruction_kind previous;
};

/* Inline assembly may put a slow path in another section, with no unwind entry. It jumps back to the
 * original. */
static void follow_stray_code(struct program *program, uint32_t offset)
{
    uint32_t known_end = offset; /* the farthest that its own branches lead */
    for (uint32_t end = offset + LONGEST_STRAY_CODE; offset < end && !program_function_at(program, offset);) {
        uint32_t size = INSTRUCTION_MAX_SIZE;
        while (size && !program_has_code(program, offset, size))
            size--;
        program_reveal(program, offset, size);
        struct instruction instruction = program_decode(program, offset, offset + size);
        if (!instruction.size)
            return;
        if (kind_is_direct_jump(instruction.kind)) {
            uint32_t target = offset + (uint32_t)instruction_distance(instruction, program->code + offset);
            struct function *holder = program_function_at(program, target);
            if (holder && target != holder->start)
                program_refer(program, NOWHERE, target, REFERENCE_EXPORT);
            if (!holder && target > offset && target < end)
                known_end = target > known_end ? target : known_end;
        }
        if (!kind_falls_through(instruction.kind) && offset >= known_end)
            return;
        offset += instruction.size;
    }
}

static void note_jump(struct scan *scan, struct instruction instruction, uint32_t target)
{
    if (target >= scan->function->start && target < scan->function->end) {
        scan->program->marks[target] |= MARK_LEADER;
        return;
    }
    program_refer(scan->program, scan->number, target,
                  instruction.kind == KIND_JUMP ? REFERENCE_JUMP : REFERENCE_BRANCH);
    follow_stray_code(scan->program, target);
}

static void note_address(struct scan *scan, uintptr_t address)
{
    restartable_note_address(scan->program, scan->function, program_offset(scan->program, address));
    fault_tables_note_address(scan->program, scan->number, address);
}

static bool uses_stack_limit(struct instruction instruction, const uint8_t *code)
{
    return instruction.operand == OPERAND_THREAD && read_int32(code + instruction.field) == SPLIT_STACK_LIMIT;
}

/* call __morestack_non_split; ret. gold and lld leave the test of the limit to that function. */
static bool is_split_stack_call(const struct scan *scan, uint32_t target, const uint8_t *next)
{
    struct program *program = scan->program;
    if (next == program->code + scan->function->end || *next != OPCODE_RETURN)
        return false;
    const struct function *callee = program_function_at(program, target);
    program_reveal(program, target, LONGEST_PROLOGUE + INSTRUCTION_MAX_SIZE);
    for (uint32_t offset = target; callee && offset < callee->end && offset < target + LONGEST_PROLOGUE;) {
        struct instruction instruction = program_decode(program, offset, callee->end);
        if (!instruction.size)
            return false;
        if (uses_stack_limit(instruction, program->code + offset))
            return true;
        offset += instruction.size;
    }
    return false;
}

/* It starts by popping its return address, or adding to it: its arguments follow the call. */
static bool skips_bytes_after_call(const struct program *program, uint32_t callee)
{
    const uint8_t *code = program->code + callee;
    if (!program_has_code(program, callee, 2 * sizeof(uint32_t)))
        return false;
    program_reveal(program, callee, 2 * sizeof(uint32_t));
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;                                /* endbr64 */
    return (code[code[0] == 0x41] & ~7) == 0x58 || memcmp(code, "\x48\x83\x04\x24", 4) == 0; /* pop, add */
}

static void note_call(struct scan *scan, uint32_t target, const uint8_t *next)
{
    struct program *program = scan->program;
    program->marks[target] |= MARK_CALLED;
    if (is_split_stack_call(scan, target, next))
        function_refuse(scan->function, REFUSAL_SPLIT_STACK);
    if (skips_bytes_after_call(program, target)) {
        struct function *callee = program_function_at(program, target);
        function_refuse(scan->function, REFUSAL_CONVENTION);
        if (callee)
            function_refuse(callee, REFUSAL_CONVENTION);
    }
}

static bool may_be_table(const struct program *program, uint32_t offset)
{
    uintptr_t address = (uintptr_t)program->base + offset;
    const Elf64_Phdr *segment = offset % 4 ? NULL : module_segment_of(program->module, address, 4);
    return segment && !(segment->p_flags & PF_W) && !program_function_at(program, offset) &&
           program_function_at(program,
                               program_offset(program, address + read_int32(program->base + offset)));
}

static void note_relative(struct scan *scan, struct instruction instruction, const uint8_t *code)
{
    struct program *program = scan->program;
    uintptr_t address = program_target(program, instruction, code);
    uint32_t target = program_offset(program, address);
    if (instruction.operand == OPERAND_ADDRESS)
        note_address(scan, address);
    if (target == NOWHERE)
        return;
    if (instruction.kind == KIND_CALL) {
        note_call(scan, target, code + instruction.size);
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

static void note_number(struct scan *scan, uint32_t number)
{
    note_address(scan, number);
    program_refer(scan->program, scan->number, program_offset(scan->program, number), REFERENCE_GUESS);
}

static void note_operand(struct scan *scan, struct instruction instruction, const uint8_t *code)
{
    struct program *program = scan->program;
    if (instruction_is_relative(instruction))
        note_relative(scan, instruction, code);
    else if (instruction.operand == OPERAND_NUMBER && !program->module->bias)
        note_number(scan, (uint32_t)read_int32(code + instruction.field));
    else if (uses_stack_limit(instruction, code))
        function_refuse(scan->function, REFUSAL_SPLIT_STACK);
    else if (instruction.operand == OPERAND_SEGMENT && !program->is_on_demand)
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
    }
    if (!kind_falls_through(instruction.kind) || kind_is_call(instruction.kind))
        scan->sums = 0;
    scan->previous = instruction.kind;
}

/* Nothing leads to filling, but for a call that does not return. */
static bool is_filling(const struct scan *scan, uint32_t offset)
{
    if (scan->program->marks[offset] & MARK_LEADER)
        return false;
    if (kind_is_call(scan->previous))
        return offset + 1 == scan->function->end || scan->program->code[offset + 1] == OPCODE_BREAKPOINT;
    return !kind_falls_through(scan->previous);
}

static bool file_has_breakpoint(const struct program *program, uint32_t offset)
{
    uintptr_t address = (uintptr_t)program->base + offset;
    const Elf64_Phdr *segment = module_segment_of(program->module, address, 1);
    long file = os_call(SYS_openat, AT_FDCWD, program->module->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    uint8_t byte = 0;
    if (segment)
        os_call(SYS_pread64, file, &byte, 1,
                address - program->module->bias - segment->p_vaddr + segment->p_offset);
    os_call(SYS_close, file);
    return byte == OPCODE_BREAKPOINT;
}

/* The assertions of test frameworks have an int3, after which the program may go on. One that the file lacks
 * is a debugger's or a uprobe's, and hides an instruction. */
static void judge_breakpoint(const struct scan *scan, struct instruction *instruction, uint32_t offset)
{
    if (scan->function->refusal == REFUSAL_BREAKPOINT || is_filling(scan, offset))
        return;
    if (file_has_breakpoint(scan->program, offset)) {
        instruction->kind = KIND_OWN_BREAKPOINT;
        instruction->may_fault = true;
    } else {
        function_refuse(scan->function, REFUSAL_BREAKPOINT);
    }
}

void scan_function(struct program *program, struct function *function)
{
    struct scan scan = {
        .program = program, .function = function, .number = function_number(program, function)};
    function->first_instruction = program->instructions.count;
    if (!LIST_RESERVE(program->instructions, function->end - function->start)) {
        program->refusal = REFUSAL_NO_MEMORY;
        return;
    }
    for (uint32_t offset = function->start; offset < function->end;) {
        struct instruction instruction = program_decode(program, offset, function->end);
        if (!instruction.size) {
            function->refusal = REFUSAL_UNDECODABLE;
            return;
        }
        if (instruction.kind == KIND_BREAKPOINT)
            judge_breakpoint(&scan, &instruction, offset);
        program->marks[offset] |= MARK_INSTRUCTION;
        program->instructions.items[program->instructions.count++] = instruction;
        if (instruction.operand)
            note_operand(&scan, instruction, program->code + offset);
        note_kind(&scan, instruction);
        offset += instruction.size;
    }
    /* Assembly code may run on into a range that starts within a frame. */
    if (kind_falls_through(scan.previous) && !kind_is_call(scan.previous) &&
        scan.number + 1 < program->functions.count && function[1].start == function->end)
        program_refer(program, scan.number, function->end, REFERENCE_JUMP);
}

static void refuse_callees(struct program *program, const struct function *function, unsigned depth)
{
    program_reveal(program, function->start, function->end - function->start);
    for (uint32_t offset = function->start; offset < function->end && depth > 0;) {
        const uint8_t *code = program->code + offset;
        struct instruction instruction = program_decode(program, offset, function->end);
        if (!instruction.size)
            return;
        offset += instruction.size;
        if (instruction.operand != OPERAND_TARGET)
            continue;
        struct function *callee =
            program_function_at(program, program_offset(program, program_target(program, instruction, code)));
        if (callee && !callee->refusal) {
            callee->refusal = function->refusal;
            refuse_callees(program, callee, depth - 1);
        }
    }
}

void scan_refuse_with_callees(struct program *program, struct function *function, enum refusal refusal)
{
    if (!function || function->refusal)
        return;
    function->refusal = refusal;
    refuse_callees(program, function, CALLEE_DEPTH);
}

void scan_code(struct program *program)
{
    while (program->functions_scanned < program->functions.count) {
        if (program_is_overdue(program))
            return;
        struct function *function = &program->functions.items[program->functions_scanned++];
        scan_function(program, function);
        if (function->refusal == REFUSAL_SEGMENT_IN_USE && program->counts)
            program->refusal = REFUSAL_SEGMENT_IN_USE;
    }
    /* What such functions call may run on the last bytes of a segment, where a hook does not fit. */
    FOR_EACH(function, program->functions)
    if (function->refusal == REFUSAL_SPLIT_STACK && program->traces_calls)
        refuse_callees(program, function, CALLEE_DEPTH);
}
