#include "recorder/elf/cfi.h"

#include <dwarf.h>

enum {
    OPERAND_MASK = 0x3f,
    NEGATE_RA_STATE_WITH_PC = 0x2c,
    /* Each state that is still remembered costs one more pass over the instructions. */
    REMEMBERED_MAX = 64
};

enum action {
    ACTION_NOTHING,
    ACTION_ADVANCE,
    ACTION_REMEMBER_STATE,
    ACTION_RESTORE_STATE,
    ACTION_SET_RULE,
    ACTION_RESTORE_RULE,
    ACTION_SET_CFA,
    ACTION_SET_CFA_REGISTER,
    ACTION_SET_CFA_OFFSET,
    ACTION_SET_CFA_EXPRESSION,
    ACTION_ARGUMENTS_SIZE
};

/* One of the many encodings, with its factor applied. */
struct instruction {
    enum action action;
    enum cfi_rule rule;
    uint64_t number;
    int64_t operand;
};

struct position {
    struct reader reader;
    uintptr_t location;
};

/* The steps of decoding are compiled into each loop, which then keeps only the fields that it uses. */
#define STEP static inline __attribute__((always_inline))

STEP int64_t factored(const struct fde *fde, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)fde->data_factor);
}

STEP int64_t skip_expression(struct reader *reader)
{
    intptr_t address = (intptr_t)reader->next;
    reader_block(reader);
    return address;
}

STEP struct instruction advance(const struct fde *fde, struct position *at, uint64_t distance)
{
    at->location += distance * fde->code_factor;
    return (struct instruction){.action = ACTION_ADVANCE};
}

STEP struct instruction set_rule(uint64_t number, enum cfi_rule rule, int64_t operand)
{
    return (struct instruction){ACTION_SET_RULE, rule, number, operand};
}

/* Those whose first operand is a number, which is nearly always a register's. */
STEP struct instruction decode_numbered(const struct fde *fde, struct reader *reader, uint8_t code)
{
    uint64_t number = reader_uleb128(reader);
    switch (code) {
    case DW_CFA_def_cfa_offset:
        return (struct instruction){ACTION_SET_CFA_OFFSET, .operand = (int64_t)number};
    case DW_CFA_def_cfa_register:
        return (struct instruction){ACTION_SET_CFA_REGISTER, .number = number};
    case DW_CFA_def_cfa:
        return (struct instruction){ACTION_SET_CFA, .number = number, (int64_t)reader_uleb128(reader)};
    case DW_CFA_def_cfa_sf:
        return (struct instruction){ACTION_SET_CFA, .number = number, factored(fde, reader_sleb128(reader))};
    case DW_CFA_offset_extended:
        return set_rule(number, CFI_AT_OFFSET, factored(fde, reader_uleb128(reader)));
    case DW_CFA_offset_extended_sf:
        return set_rule(number, CFI_AT_OFFSET, factored(fde, reader_sleb128(reader)));
    case DW_CFA_GNU_negative_offset_extended:
        return set_rule(number, CFI_AT_OFFSET, factored(fde, -reader_uleb128(reader)));
    case DW_CFA_val_offset:
        return set_rule(number, CFI_IS_OFFSET, factored(fde, reader_uleb128(reader)));
    case DW_CFA_val_offset_sf:
        return set_rule(number, CFI_IS_OFFSET, factored(fde, reader_sleb128(reader)));
    case DW_CFA_undefined:
        return set_rule(number, CFI_UNDEFINED, 0);
    case DW_CFA_same_value:
        return set_rule(number, CFI_SAME_VALUE, 0);
    case DW_CFA_register:
        return set_rule(number, CFI_IN_REGISTER, (int64_t)reader_uleb128(reader));
    case DW_CFA_expression:
        return set_rule(number, CFI_AT_EXPRESSION, skip_expression(reader));
    case DW_CFA_val_expression:
        return set_rule(number, CFI_IS_EXPRESSION, skip_expression(reader));
    case DW_CFA_restore_extended:
        return (struct instruction){ACTION_RESTORE_RULE, .number = number};
    case DW_CFA_GNU_args_size:
        return (struct instruction){.action = ACTION_ARGUMENTS_SIZE};
    default:
        reader_fail(reader);
        return (struct instruction){.action = ACTION_NOTHING};
    }
}

STEP struct instruction decode_extended(const struct fde *fde, struct position *at, uint8_t code)
{
    struct reader *reader = &at->reader;
    switch (code) {
    case DW_CFA_nop:
    /* These say whether the return address is signed. Readers take the signature off in any case. */
    case DW_CFA_AARCH64_negate_ra_state:
    case NEGATE_RA_STATE_WITH_PC:
        return (struct instruction){.action = ACTION_NOTHING};
    case DW_CFA_set_loc:
        at->location = reader_address(reader, fde->address_encoding);
        return advance(fde, at, 0);
    case DW_CFA_advance_loc1:
        return advance(fde, at, reader_fixed(reader, 1));
    case DW_CFA_advance_loc2:
        return advance(fde, at, reader_fixed(reader, 2));
    case DW_CFA_advance_loc4:
        return advance(fde, at, reader_fixed(reader, 4));
    case DW_CFA_remember_state:
        return (struct instruction){.action = ACTION_REMEMBER_STATE};
    case DW_CFA_restore_state:
        return (struct instruction){.action = ACTION_RESTORE_STATE};
    case DW_CFA_def_cfa_offset_sf:
        return (struct instruction){ACTION_SET_CFA_OFFSET, .operand = factored(fde, reader_sleb128(reader))};
    case DW_CFA_def_cfa_expression:
        return (struct instruction){ACTION_SET_CFA_EXPRESSION, .operand = skip_expression(reader)};
    default:
        return decode_numbered(fde, reader, code);
    }
}

/* Moves past one instruction, and to the location that it names. */
STEP struct instruction decode(const struct fde *fde, struct position *at)
{
    uint8_t code = reader_byte(&at->reader), operand = code & OPERAND_MASK;
    switch (code - operand) {
    case DW_CFA_advance_loc:
        return advance(fde, at, operand);
    case DW_CFA_offset:
        return set_rule(operand, CFI_AT_OFFSET, factored(fde, reader_uleb128(&at->reader)));
    case DW_CFA_restore:
        return (struct instruction){ACTION_RESTORE_RULE, .number = operand};
    default:
        return decode_extended(fde, at, code);
    }
}

/* What stands between remembering a state and restoring it has no effect afterwards. Skipping it needs no
 * stack of rows, for which a hook has no room. False if the target comes before the restoring. */
static bool skip_to_restore(const struct fde *fde, struct position *from, uintptr_t target)
{
    struct position at = *from;
    for (size_t depth = 1; reader_has_more(&at.reader) && at.location <= target;) {
        enum action action = decode(fde, &at).action;
        depth += action == ACTION_REMEMBER_STATE;
        if (action == ACTION_RESTORE_STATE && --depth == 0) {
            *from = at;
            return true;
        }
    }
    return false;
}

STEP void apply(struct instruction instruction, const struct cfi_row *initial, struct cfi_row *row)
{
    uint64_t number = instruction.number;
    enum action action = instruction.action;
    if (action == ACTION_SET_CFA || action == ACTION_SET_CFA_REGISTER) {
        row->cfa_register = number;
        row->cfa_expression = 0;
    }
    if (action == ACTION_SET_CFA || action == ACTION_SET_CFA_OFFSET) {
        row->cfa_offset = instruction.operand;
    } else if (action == ACTION_SET_CFA_EXPRESSION) {
        row->cfa_expression = (uintptr_t)instruction.operand;
    } else if (action == ACTION_SET_RULE && number < DWARF_REGISTER_COUNT) {
        row->rules[number] = (uint8_t)instruction.rule;
        row->operands[number] = instruction.operand;
    } else if (action == ACTION_RESTORE_RULE && number < DWARF_REGISTER_COUNT) {
        row->rules[number] = initial->rules[number];
        row->operands[number] = initial->operands[number];
    }
}

static bool run(const struct fde *fde, const struct reader *instructions, uintptr_t target,
                const struct cfi_row *initial, struct cfi_row *row)
{
    struct position at = {*instructions, fde->start};
    for (unsigned remembered = 0; reader_has_more(&at.reader) && at.location <= target;) {
        struct instruction instruction = decode(fde, &at);
        if (instruction.action == ACTION_RESTORE_STATE)
            return false;
        if (instruction.action != ACTION_REMEMBER_STATE)
            apply(instruction, initial, row);
        else if (!skip_to_restore(fde, &at, target) && ++remembered > REMEMBERED_MAX)
            return false;
    }
    return !at.reader.failed;
}

bool cfi_find_row(const struct fde *fde, uintptr_t address, struct cfi_row *row)
{
    static const struct cfi_row empty = {.cfa_register = DWARF_REGISTER_COUNT};
    *row = empty;
    if (fde->return_column >= DWARF_REGISTER_COUNT ||
        !run(fde, &fde->common_instructions, address, &empty, row))
        return false;
    struct cfi_row initial = *row;
    return run(fde, &fde->instructions, address, &initial, row);
}

/* Any rule before the first advance counts, even one that changes nothing: compilers restate a cold part's.
 */
static void read_first_rules(const struct fde *fde, struct position at, struct cfi_start *start)
{
    while (reader_has_more(&at.reader) && !start->is_in_frame) {
        struct instruction next = decode(fde, &at);
        if (next.action == ACTION_ADVANCE)
            return;
        if (next.action == ACTION_SET_RULE && next.rule == CFI_UNDEFINED &&
            next.number == DWARF_PROGRAM_COUNTER)
            start->is_outermost = true;
        else if (at.reader.failed || (next.action != ACTION_NOTHING && next.action != ACTION_REMEMBER_STATE))
            start->is_in_frame = true;
    }
}

struct cfi_start cfi_describe_start(const struct fde *fde)
{
    const int64_t word = sizeof(uintptr_t);
    struct position at = {fde->common_instructions, fde->start};
    struct instruction cfa = decode(fde, &at), saved = decode(fde, &at);
    bool follows_call = cfa.action == ACTION_SET_CFA && cfa.number == DWARF_STACK_POINTER &&
                        cfa.operand == word && saved.action == ACTION_SET_RULE &&
                        saved.rule == CFI_AT_OFFSET && saved.number == DWARF_PROGRAM_COUNTER &&
                        saved.operand == -word;
    struct cfi_start start = {.is_in_frame = !follows_call};
    read_first_rules(fde, at, &start);
    read_first_rules(fde, (struct position){fde->instructions, fde->start}, &start);
    return start;
}
