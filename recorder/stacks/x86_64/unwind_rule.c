#include "recorder/stacks/unwind_rule.h"

#include <dwarf.h>
#include <string.h>

#include "recorder/elf/cfi.h"

enum { WORD = 8, OFFSET_LIMIT = WORD << 18, SAVED_LIMIT = WORD << 7 };

static const struct unwind_rule other = {.kind = RULE_OTHER};

static bool fits_rule(int64_t offset)
{
    return offset % WORD == 0 && offset < OFFSET_LIMIT && offset >= -OFFSET_LIMIT;
}

/* Whether an expression is rbp plus an offset, dereferenced or not as `is_loaded` says. */
static bool is_near_rbp(const struct loaded_module *module, uintptr_t expression, bool is_loaded,
                        int64_t *offset)
{
    struct reader reader = reader_at(module, expression), code = reader_block(&reader);
    if (reader_byte(&code) != DW_OP_breg0 + DWARF_FRAME_POINTER)
        return false;
    *offset = reader_sleb128(&code);
    return (!is_loaded || reader_byte(&code) == DW_OP_deref) && !reader_has_more(&code) && !code.failed;
}

static struct unwind_rule realigned_rule(const struct loaded_module *module, const struct cfi_row *row)
{
    int64_t offset, saved;
    if (!is_near_rbp(module, row->cfa_expression, true, &offset) || !fits_rule(offset) ||
        row->rules[DWARF_FRAME_POINTER] != CFI_AT_EXPRESSION ||
        !is_near_rbp(module, (uintptr_t)row->operands[DWARF_FRAME_POINTER], false, &saved) || saved != 0)
        return other;
    return (struct unwind_rule){.kind = RULE_REALIGNED, .offset = (int32_t)(offset / WORD)};
}

static struct unwind_rule plain_rule(const struct cfi_row *row)
{
    int64_t saved = row->operands[DWARF_FRAME_POINTER];
    bool is_saved = row->rules[DWARF_FRAME_POINTER] == CFI_AT_OFFSET && saved < 0 && saved > -SAVED_LIMIT &&
                    saved % WORD == 0;
    if ((row->cfa_register != DWARF_STACK_POINTER && row->cfa_register != DWARF_FRAME_POINTER) ||
        row->cfa_offset <= 0 || !fits_rule(row->cfa_offset) ||
        (!is_saved && row->rules[DWARF_FRAME_POINTER] != CFI_SAME_VALUE))
        return other;
    return (struct unwind_rule){.kind = row->cfa_register == DWARF_STACK_POINTER ? RULE_STACK_POINTER
                                                                                 : RULE_FRAME_POINTER,
                                .frame_pointer = is_saved ? (uint32_t)(-saved / WORD) : 0,
                                .offset = (int32_t)(row->cfa_offset / WORD)};
}

static struct unwind_rule rule_of_row(const struct loaded_module *module, const struct cfi_row *row)
{
    if (row->rules[DWARF_PROGRAM_COUNTER] == CFI_UNDEFINED)
        return (struct unwind_rule){.kind = RULE_END};
    if (row->rules[DWARF_PROGRAM_COUNTER] != CFI_AT_OFFSET || row->operands[DWARF_PROGRAM_COUNTER] != -WORD ||
        row->rules[DWARF_STACK_POINTER] != CFI_SAME_VALUE)
        return other;
    return row->cfa_expression ? realigned_rule(module, row) : plain_rule(row);
}

/* The C library's trampoline, whose rules start one byte early: mov $15, %rax; syscall. */
static bool is_sigreturn(const struct loaded_module *module, const struct fde *fde)
{
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    return module_segment_of(module, fde->start + 1, sizeof code) &&
           memcmp((const void *)(fde->start + 1), code, sizeof code) == 0;
}

struct unwind_rule unwind_rule_find(const struct loaded_module *module, uintptr_t address)
{
    struct fde fde;
    struct cfi_row row;
    if (!eh_frame_find_fde(module, address, &fde))
        return (struct unwind_rule){.kind = RULE_ABSENT};
    if (fde.is_signal_frame)
        return is_sigreturn(module, &fde) ? (struct unwind_rule){.kind = RULE_SIGNAL} : other;
    if (fde.return_column != DWARF_PROGRAM_COUNTER || !cfi_find_row(&fde, address, &row))
        return other;
    return rule_of_row(module, &row);
}
