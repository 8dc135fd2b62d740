/* Runs an FDE's call frame instructions (DWARF 5, section 6.4), which say for each instruction of a function
 * where its caller's registers are. The CFA is the stack pointer as it was before the call. */
#ifndef RECORDER_ELF_CFI_H
#define RECORDER_ELF_CFI_H

#include "recorder/elf/eh_frame.h"
#include "recorder/elf/registers.h"

/* Where a register of the caller is. An expression is given by the address of its length. */
enum cfi_rule {
    CFI_SAME_VALUE,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* stored at the CFA plus the operand */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION
};

struct cfi_row {
    uint64_t cfa_register;
    int64_t cfa_offset;
    uintptr_t cfa_expression; /* if not 0, it holds in place of the two above */
    int64_t operands[DWARF_REGISTER_COUNT];
    uint8_t rules[DWARF_REGISTER_COUNT];
};

/* The row that holds before the instruction at `address`. False if the instructions are malformed. */
bool cfi_find_row(const struct fde *fde, uintptr_t address, struct cfi_row *row);

struct cfi_start {
    bool is_in_frame;  /* more than a call has happened by its first byte, as in a function's cold part */
    bool is_outermost; /* it has no return address */
};

struct cfi_start cfi_describe_start(const struct fde *fde);

#endif
