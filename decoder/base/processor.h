/* What the decoder must know of the processor that a file was built for. This is plain C, so that a
 * command on any machine reads the files of every processor. */
#ifndef DECODER_BASE_PROCESSOR_H
#define DECODER_BASE_PROCESSOR_H

#include <stdbool.h>

#include "decoder/base/span.h"

enum { CODE_SECTION_COUNT = 4 };

/* .text, then the sections of the PLT. */
struct code_sections {
    struct span bytes[CODE_SECTION_COUNT];
    uint64_t addresses[CODE_SECTION_COUNT];
};

struct prototype;

struct named_register {
    const char *name;
    unsigned number; /* DWARF's */
};

struct processor {
    const char *name;
    uint16_t elf_machine;
    bool has_copies; /* its recorder's CPU_HAS_COPIES */
    /* The types of relocation that store the load address plus the addend, and a symbol plus the addend. */
    uint32_t relative_relocation, absolute_relocation;
    /* The slot of the GOT through which a call or jump that ends at `end` leads, perhaps by way of the PLT.
     * 0 if the bytes there are no such instruction. */
    uint64_t (*branch_slot)(const struct code_sections *code, uint64_t end);
    bool (*branch_is_jump)(const struct code_sections *code, uint64_t end); /* of one that has a slot */
    /* Sets where the C calling convention has the result and the parameters, as far as their types tell.
     * NULL for a processor on which no values are recorded. */
    void (*place_values)(struct prototype *prototype);
    const struct named_register *integer_arguments; /* up to one without a name */
    struct named_register integer_result;
    unsigned stack_pointer;
    unsigned entry_frame_size; /* at an entry: from the stack pointer to the first argument on the stack */
};

#endif
