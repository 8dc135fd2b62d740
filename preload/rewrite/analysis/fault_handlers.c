/* A signal handler may test whether the instruction pointer lies within some function, by that function's
 * address or by the bounds of its section. It is known by its shape: it is short, is only ever called through
 * a pointer, reads the instruction pointer from its third argument, and takes addresses of code. */
#include <ucontext.h>

#include "preload/rewrite/analysis/analysis.h"

enum {
    LONGEST_HANDLER = 1024,
    LONGEST_GUARDED_CODE = CPU_LEAST_PAGE_SIZE,
    REGISTER_THIRD_ARGUMENT = 2, /* rdx */
    SAVED_POINTER = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    MODRM_LONG_OFFSET = 0x80
};

struct handler {
    bool reads_pointer;
    uint32_t lowest, highest; /* of the code addresses that it takes; `highest` is 0 if it takes none */
};

/* An instruction of 64 bits on SAVED_POINTER(%rdx); unoptimised code has the argument in rax by then. */
static bool uses_saved_pointer(const uint8_t *code, struct instruction instruction, bool has_frame)
{
    if (has_frame && instruction.size == 6 && code[0] == 0x48 && code[1] == 0x05) /* add $n, %rax */
        return read_int32(code + 2) == SAVED_POINTER;
    if (instruction.size != 7 || (code[0] & 0xfb) != 0x48 || read_int32(code + 3) != SAVED_POINTER)
        return false;
    return (code[2] & 0xc7) == (MODRM_LONG_OFFSET | REGISTER_THIRD_ARGUMENT) ||
           (has_frame && (code[2] & 0xc7) == MODRM_LONG_OFFSET);
}

static uint32_t address_taken(const struct program *program, const uint8_t *code,
                              struct instruction instruction)
{
    if (instruction.operand == OPERAND_ADDRESS)
        return program_offset(program, (uintptr_t)code + instruction_distance(instruction, code));
    if (instruction.operand == OPERAND_NUMBER && !program->module->bias)
        return program_offset(program, (uint32_t)read_int32(code + instruction.field));
    return NOWHERE;
}

static struct handler read_handler(const struct program *program, const struct function *function)
{
    struct handler handler = {.lowest = NOWHERE};
    bool has_frame = false;
    const struct instruction *instruction = &program->instructions.items[function->first_instruction];
    for (uint32_t offset = function->start; offset < function->end; offset += instruction++->size) {
        const uint8_t *code = program->base + offset;
        has_frame |= instruction->size == 4 && memcmp(code, "\x48\x89\x55", 3) == 0; /* mov %rdx, n(%rbp) */
        handler.reads_pointer |= uses_saved_pointer(code, *instruction, has_frame);
        uint32_t target = address_taken(program, code, *instruction);
        const struct function *holder = program_function_at(program, target);
        const struct function *before = program_function_at(program, target - 1);
        if ((holder && holder->start == target) || (before && before->end == target)) {
            handler.lowest = target < handler.lowest ? target : handler.lowest;
            handler.highest = target > handler.highest ? target : handler.highest;
        }
    }
    return handler;
}

static void refuse_guarded(struct program *program, struct handler handler)
{
    struct function *function = program_function_at(program, handler.lowest);
    const struct function *end = program->functions.items + program->functions.count;
    uint32_t limit =
        handler.highest - handler.lowest <= LONGEST_GUARDED_CODE ? handler.highest : handler.lowest;
    for (; function && function < end && function->start <= limit; function++)
        function_refuse(function, REFUSAL_LOOKED_UP);
    if ((function = program_function_at(program, handler.highest)))
        function_refuse(function, REFUSAL_LOOKED_UP);
}

void fault_handlers_find(struct program *program)
{
    FOR_EACH(function, program->functions)
    {
        if (!program->may_handle_faults || function->end - function->start > LONGEST_HANDLER ||
            (program->marks[function->start] & (MARK_REFERRED | MARK_CALLED)) != MARK_REFERRED ||
            (function->refusal && function->refusal != REFUSAL_LOOKED_UP))
            continue;
        struct handler handler = read_handler(program, function);
        if (handler.reads_pointer && handler.highest)
            refuse_guarded(program, handler);
    }
}
