/* Evaluates the DWARF expressions that call frame instructions may hold (DWARF 5, sections 2.5 and 6.4.2). */
#ifndef RECORDER_ELF_EXPRESSION_H
#define RECORDER_ELF_EXPRESSION_H

#include "recorder/elf/reader.h"
#include "recorder/elf/registers.h"

/* What an expression can see. */
struct expression_frame {
    const struct registers *registers;
    bool (*read_word)(void *context, uintptr_t address, uintptr_t *value);
    void *context;
};

/* The stack starts with `*first`, or empty for NULL. False if the expression is malformed, does not end, or
 * needs a register or a word that cannot be had. */
bool expression_evaluate(struct reader code, const struct expression_frame *frame, const uintptr_t *first,
                         uintptr_t *result);

#endif
