#include "recorder/stacks/unwind_registers.h"

#include "recorder/elf/cfi.h"
#include "recorder/elf/expression.h"
#include "recorder/stacks/frames.h"

enum {
    WORD = sizeof(uintptr_t),
    WALK_STEPS_MAX = 1 << 20,
    JUST_LEFT_BYTES =
        512 /* below an interrupted function: its red zone, or a callee that has just returned */
};

struct frame {
    struct registers registers; /* the program counter and stack pointer are always known */
    bool is_exact;
};

/* One frame's rules, and what they are applied to. */
struct rules {
    const struct loaded_module *module;
    struct cfi_row row;
    struct expression_frame frame;
    uintptr_t cfa;
};

static bool read_word(void *window, uintptr_t address, uintptr_t *value)
{
    return stack_window_read(window, address, value);
}

static bool evaluate(const struct rules *rules, uintptr_t expression, const uintptr_t *first,
                     uintptr_t *value)
{
    struct reader reader = reader_at(rules->module, expression);
    return expression_evaluate(reader_block(&reader), &rules->frame, first, value);
}

static bool find_cfa(struct rules *rules)
{
    if (rules->row.cfa_expression)
        return evaluate(rules, rules->row.cfa_expression, NULL, &rules->cfa);
    if (!registers_get(rules->frame.registers, rules->row.cfa_register, &rules->cfa))
        return false;
    rules->cfa += (uintptr_t)rules->row.cfa_offset;
    return true;
}

static bool recover(const struct rules *rules, unsigned number, uintptr_t *value)
{
    uintptr_t operand = (uintptr_t)rules->row.operands[number];
    switch (rules->row.rules[number]) {
    case CFI_SAME_VALUE:
        *value = rules->cfa;
        return number == DWARF_STACK_POINTER ||
               (number != DWARF_PROGRAM_COUNTER && registers_get(rules->frame.registers, number, value));
    case CFI_AT_OFFSET:
        return read_word(rules->frame.context, rules->cfa + operand, value);
    case CFI_IS_OFFSET:
        *value = rules->cfa + operand;
        return true;
    case CFI_IN_REGISTER:
        return registers_get(rules->frame.registers, operand, value);
    case CFI_AT_EXPRESSION:
        return evaluate(rules, operand, &rules->cfa, value) && read_word(rules->frame.context, *value, value);
    case CFI_IS_EXPRESSION:
        return evaluate(rules, operand, &rules->cfa, value);
    default:
        return false;
    }
}

static bool step_by_fde(struct stack_window *window, const struct loaded_module *module,
                        const struct fde *fde, struct frame *frame)
{
    struct rules rules = {.module = module, .frame = {&frame->registers, read_word, window}};
    if (!cfi_find_row(fde, frame->registers.values[DWARF_PROGRAM_COUNTER] - !frame->is_exact, &rules.row) ||
        !find_cfa(&rules))
        return false;
    struct registers caller = {0};
    uintptr_t value, stack_pointer, unused;
    for (unsigned number = 0; number < DWARF_REGISTER_COUNT; number++)
        if (recover(&rules, number, &value))
            registers_set(&caller, number, value);
    if (!registers_get(&caller, fde->return_column, &value) ||
        !registers_get(&caller, DWARF_STACK_POINTER, &stack_pointer))
        return false;
    /* Only a signal's frame may lead down the stack. An interrupted function may have popped its return
     * address, as vfork does, and then has no frame at all. */
    uintptr_t least = frame->registers.values[DWARF_STACK_POINTER] + !frame->is_exact;
    if (!fde->is_signal_frame && stack_pointer < least)
        return false;
    /* Wrong rules that read no memory would lead upwards for ever. */
    if (!fde->is_signal_frame && !stack_window_read(window, stack_pointer - WORD, &unused))
        return false;
    registers_set(&caller, DWARF_PROGRAM_COUNTER, cpu_return_address(value));
    *frame = (struct frame){caller, fde->is_signal_frame};
    return true;
}

/* Code without rules is taken to keep a frame pointer, and to leave the other registers alone. */
static bool step_by_frame_pointer(struct stack_window *window, struct frame *frame)
{
    uintptr_t *values = frame->registers.values, base;
    if (!registers_get(&frame->registers, DWARF_FRAME_POINTER, &base) ||
        !stack_may_be_frame(base, values[DWARF_STACK_POINTER]))
        return false;
    values[DWARF_STACK_POINTER] = base + 2 * (uintptr_t)WORD;
    frame->is_exact = false;
    if (!stack_window_read(window, base, &values[DWARF_FRAME_POINTER]) ||
        !stack_window_read(window, base + WORD, &values[DWARF_PROGRAM_COUNTER]))
        return false;
    values[DWARF_PROGRAM_COUNTER] = cpu_return_address(values[DWARF_PROGRAM_COUNTER]);
    return true;
}

static bool take_signal_registers(struct stack_window *window, uintptr_t saved, struct registers *registers)
{
    uintptr_t value;
    for (unsigned number = 0; number < DWARF_REGISTER_COUNT; number++) {
        if (!stack_window_read(window, saved + dwarf_register_in_signal_frame(number), &value))
            return false;
        registers_set(registers, number, value);
    }
    return true;
}

static bool step(struct stack_window *window, struct frame *frame)
{
    uintptr_t address = frame->registers.values[DWARF_PROGRAM_COUNTER], code = address - !frame->is_exact;
    const struct loaded_module *module = modules_find(code);
    struct fde fde;
    bool has_rules = module && eh_frame_find_fde(module, code, &fde);
    if ((!has_rules || fde.is_signal_frame) && frame_is_bare_signal_return(address)) {
        frame->is_exact = true;
        return take_signal_registers(window, frame->registers.values[DWARF_STACK_POINTER], &frame->registers);
    }
    if (has_rules)
        return step_by_fde(window, module, &fde, frame);
    /* makecontext and its like start a stack with a function's entry as the return address. */
    return !(module && unwind_rule_starts_at(module, address)) && step_by_frame_pointer(window, frame);
}

/* Rewritten code has no rules of its own. */
static void leave_copy(struct frame *frame)
{
    struct original_address origin;
    uintptr_t address = frame->registers.values[DWARF_PROGRAM_COUNTER];
    if (!frame_cache_find_original(address, &origin) || (!frame->is_exact && modules_find(address - 1)))
        return;
    frame->registers.values[DWARF_PROGRAM_COUNTER] = origin.original;
    frame->registers.values[DWARF_STACK_POINTER] += origin.stack_shift;
    frame->is_exact = true;
}

static ALWAYS_INLINE void capture_own_frame(struct frame *frame)
{
    frame->registers.known = dwarf_registers_capture(&frame->registers.values);
    frame->is_exact = true;
}

/* Enough for most rules. */
static bool step_from_cursor(struct stack_window *window, const struct unwind_cursor *cursor,
                             struct frame *frame)
{
    if (frame->is_exact && window->signal_frame)
        take_signal_registers(window, window->signal_frame, &frame->registers);
    registers_set(&frame->registers, DWARF_PROGRAM_COUNTER, cursor->address);
    registers_set(&frame->registers, DWARF_STACK_POINTER, cursor->stack_pointer);
    registers_set(&frame->registers, DWARF_FRAME_POINTER, cursor->frame_pointer);
    return step(window, frame) && (frame->registers.known >> DWARF_FRAME_POINTER & 1);
}

/* A rule that names another register needs that followed all the way from here. */
static bool step_after_walk(struct stack_window *window, const struct unwind_cursor *cursor,
                            struct frame *frame)
{
    const uintptr_t *values = frame->registers.values;
    struct stack_window inner;
    capture_own_frame(frame);
    stack_window_open(&inner, values[DWARF_STACK_POINTER]);
    for (size_t i = 0; i < WALK_STEPS_MAX && step(&inner, frame); i++) {
        leave_copy(frame);
        if (values[DWARF_PROGRAM_COUNTER] == cursor->address &&
            values[DWARF_STACK_POINTER] == cursor->stack_pointer)
            return step(window, frame);
    }
    return false;
}

bool unwind_registers_step(struct stack_window *window, struct unwind_cursor *cursor, bool is_exact,
                           bool *interrupted)
{
    struct frame frame = {.is_exact = is_exact};
    if (!step_from_cursor(window, cursor, &frame) && !step_after_walk(window, cursor, &frame))
        return false;
    const uintptr_t *values = frame.registers.values;
    *cursor = (struct unwind_cursor){values[DWARF_PROGRAM_COUNTER], values[DWARF_STACK_POINTER],
                                     values[DWARF_FRAME_POINTER]};
    *interrupted = frame.is_exact;
    window->signal_frame = 0;
    return true;
}

bool unwind_registers_reach(uintptr_t address)
{
    struct frame frame;
    struct stack_window window;
    const uintptr_t *stack_pointer = &frame.registers.values[DWARF_STACK_POINTER];
    capture_own_frame(&frame);
    stack_window_open(&window, *stack_pointer);
    for (size_t i = 0; i < WALK_STEPS_MAX; i++) {
        uintptr_t low = *stack_pointer - (frame.is_exact ? JUST_LEFT_BYTES : 0);
        leave_copy(&frame);
        if (!step(&window, &frame))
            return false;
        /* A signal's frame may join two stacks, with anything between them. */
        if (!frame.is_exact && address >= low && address < *stack_pointer)
            return true;
    }
    return false;
}

void unwind_registers_past(frame_test *is_passed, void *context, struct registers *registers)
{
    struct frame frame = {0};
    struct stack_window window;
    capture_own_frame(&frame);
    stack_window_open(&window, frame.registers.values[DWARF_STACK_POINTER]);
    do
        *registers = frame.registers;
    while (is_passed(context, modules_find(registers->values[DWARF_PROGRAM_COUNTER] - 1)) &&
           step(&window, &frame) && !frame.is_exact);
}
