#include "recorder/elf/expression.h"

#include <dwarf.h>

enum { STACK_MAX = 32, STEPS_MAX = 4096, WORD = sizeof(uintptr_t), WORD_BITS = 8 * WORD };

/* Every error fails `code`, which ends the run. */
struct machine {
    struct reader code;
    const uint8_t *start;
    const struct expression_frame *frame;
    size_t depth;
    uintptr_t stack[STACK_MAX];
};

static void push(struct machine *machine, uintptr_t value)
{
    if (machine->depth == STACK_MAX)
        reader_fail(&machine->code);
    else
        machine->stack[machine->depth++] = value;
}

static uintptr_t pop(struct machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : reader_fail(&machine->code);
}

static void pick(struct machine *machine, size_t below_top)
{
    push(machine, below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
                                             : reader_fail(&machine->code));
}

/* Moves the top entry under the `count` that follow it. */
static void sink(struct machine *machine, size_t count)
{
    if (count >= machine->depth) {
        reader_fail(&machine->code);
        return;
    }
    for (uintptr_t *entry = &machine->stack[machine->depth - 1]; count > 0; count--, entry--) {
        uintptr_t upper = entry[0];
        entry[0] = entry[-1];
        entry[-1] = upper;
    }
}

static uintptr_t register_value(struct machine *machine, uint64_t number)
{
    uintptr_t value;
    return registers_get(machine->frame->registers, number, &value) ? value : reader_fail(&machine->code);
}

static void push_register_plus_offset(struct machine *machine, uint64_t number)
{
    uintptr_t offset = (uintptr_t)reader_sleb128(&machine->code);
    push(machine, register_value(machine, number) + offset);
}

static void dereference(struct machine *machine, size_t size)
{
    const struct expression_frame *frame = machine->frame;
    uintptr_t address = pop(machine), value;
    if (machine->code.failed || size == 0 || size > WORD ||
        !frame->read_word(frame->context, address, &value))
        reader_fail(&machine->code);
    else
        push(machine, value & UINTPTR_MAX >> (WORD_BITS - 8 * size));
}

static void branch(struct machine *machine, bool is_taken)
{
    struct reader *code = &machine->code;
    int16_t distance = (int16_t)reader_fixed(code, 2);
    if (!is_taken)
        return;
    if (code->failed || distance < machine->start - code->next || distance > code->end - code->next)
        reader_fail(code);
    else
        code->next += distance;
}

static uintptr_t divide(struct reader *code, intptr_t left, intptr_t right)
{
    if (right == 0)
        return reader_fail(code);
    /* The least number divided by -1 would trap. */
    return right == -1 ? -(uintptr_t)left : (uintptr_t)(left / right);
}

static uintptr_t combine(struct reader *code, uint8_t operation, uintptr_t left, uintptr_t right)
{
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        return divide(code, (intptr_t)left, (intptr_t)right);
    case DW_OP_mod:
        return right ? left % right : reader_fail(code);
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_shra:
        return (uintptr_t)((intptr_t)left >> (right < WORD_BITS ? right : WORD_BITS - 1));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (intptr_t)left < (intptr_t)right;
    case DW_OP_le:
        return (intptr_t)left <= (intptr_t)right;
    case DW_OP_gt:
        return (intptr_t)left > (intptr_t)right;
    case DW_OP_ge:
        return (intptr_t)left >= (intptr_t)right;
    default:
        return reader_fail(code);
    }
}

/* For the operations that push one value. */
static uintptr_t compute(struct machine *machine, uint8_t operation)
{
    struct reader *code = &machine->code;
    uintptr_t top;
    switch (operation) {
    case DW_OP_const1u:
        return reader_fixed(code, 1);
    case DW_OP_const1s:
        return (uintptr_t)(int8_t)reader_fixed(code, 1);
    case DW_OP_const2u:
        return reader_fixed(code, 2);
    case DW_OP_const2s:
        return (uintptr_t)(int16_t)reader_fixed(code, 2);
    case DW_OP_const4u:
        return reader_fixed(code, 4);
    case DW_OP_const4s:
        return (uintptr_t)(int32_t)reader_fixed(code, 4);
    case DW_OP_addr:
    case DW_OP_const8u:
    case DW_OP_const8s:
        return reader_fixed(code, 8);
    case DW_OP_constu:
        return reader_uleb128(code);
    case DW_OP_consts:
        return (uintptr_t)reader_sleb128(code);
    case DW_OP_GNU_encoded_addr:
        return reader_address(code, reader_byte(code));
    case DW_OP_regx:
        return register_value(machine, reader_uleb128(code));
    case DW_OP_abs:
        top = pop(machine);
        return (intptr_t)top < 0 ? -top : top;
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    case DW_OP_plus_uconst:
        top = pop(machine);
        return top + reader_uleb128(code);
    default:
        top = pop(machine);
        return combine(code, operation, pop(machine), top);
    }
}

static void execute(struct machine *machine, uint8_t operation)
{
    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, operation - DW_OP_lit0);
        break;
    case DW_OP_reg0 ... DW_OP_reg31:
        push(machine, register_value(machine, operation - DW_OP_reg0));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register_plus_offset(machine, operation - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register_plus_offset(machine, reader_uleb128(&machine->code));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(machine, operation == DW_OP_deref ? WORD : reader_byte(&machine->code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        pick(machine, operation == DW_OP_over);
        break;
    case DW_OP_pick:
        pick(machine, reader_byte(&machine->code));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, operation == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(machine, operation == DW_OP_skip || pop(machine));
        break;
    default:
        push(machine, compute(machine, operation));
    }
}

bool expression_evaluate(struct reader code, const struct expression_frame *frame, const uintptr_t *first,
                         uintptr_t *result)
{
    struct machine machine = {.code = code, .start = code.next, .frame = frame};
    if (first)
        push(&machine, *first);
    for (unsigned steps = 0; reader_has_more(&machine.code); steps++) {
        if (steps == STEPS_MAX)
            return false;
        execute(&machine, reader_byte(&machine.code));
    }
    *result = pop(&machine);
    return !machine.code.failed;
}
