/* Restartable sequences, rseq(2). The kernel restarts a thread that it interrupts between two addresses, so a
 * copy of the sequence is not atomic. It also kills the process unless the four bytes before the abort
 * handler are the signature. Sequences are known by their shape, as the section __rseq_cs is only a custom.
 */
#include "preload/rewrite/analysis/analysis.h"

enum {
    SIGNATURE = 0x53053053, /* of glibc, librseq and tcmalloc */
    SIGNATURE_OPCODE_SIZE = 3,
    SIGNATURE_INSTRUCTION_SIZE = SIGNATURE_OPCODE_SIZE + sizeof(uint32_t),
    DESCRIPTOR_FLAGS = 7
};

/* The kernel's struct rseq_cs, which is aligned to its size. */
struct descriptor {
    uint32_t version, flags;
    uint64_t start, size, abort;
};

static void refuse_holder(struct program *program, uint32_t offset)
{
    struct function *holder = program_function_at(program, offset);
    if (holder)
        function_refuse(holder, REFUSAL_RESTARTABLE);
}

/* A signature in a nop would otherwise pass for filling, where a patch may go. */
static void keep_abort_handler(struct program *program, uint32_t handler)
{
    for (uint32_t offset = handler - SIGNATURE_INSTRUCTION_SIZE; offset <= handler; offset++)
        program->marks[offset] |= MARK_REFERRED;
    refuse_holder(program, handler - 1);
    refuse_holder(program, handler);
}

static bool has_bytes_for_signature(const struct program *program, uint32_t handler)
{
    return handler != NOWHERE && handler >= SIGNATURE_INSTRUCTION_SIZE &&
           program_has_code(program, handler - SIGNATURE_INSTRUCTION_SIZE, SIGNATURE_INSTRUCTION_SIZE + 1);
}

static bool follows_known_signature(const struct program *program, uint32_t handler)
{
    static const uint8_t trap_opcode[SIGNATURE_OPCODE_SIZE] = {0x0f, 0xb9, 0x3d}; /* ud1 signature(%rip) */
    const uint8_t *instruction = program->base + handler - SIGNATURE_INSTRUCTION_SIZE;
    return read_int32(instruction + SIGNATURE_OPCODE_SIZE) == SIGNATURE ||
           memcmp(instruction, trap_opcode, sizeof trap_opcode) == 0;
}

static bool is_inner_instruction(const struct program *program, uint32_t offset)
{
    const struct function *holder = program_function_at(program, offset);
    return holder && holder->start != offset && program->marks[offset] & MARK_INSTRUCTION;
}

void restartable_note_word(struct program *program, uintptr_t address)
{
    struct descriptor descriptor;
    address -= offsetof(struct descriptor, start);
    if (address % sizeof descriptor || !module_segment_of(program->module, address, sizeof descriptor))
        return;
    memcpy(&descriptor, (const void *)address, sizeof descriptor);
    uint32_t start = program_offset(program, descriptor.start);
    uint32_t handler = program_offset(program, descriptor.abort);
    if (descriptor.version || descriptor.flags & ~DESCRIPTOR_FLAGS || start == NOWHERE ||
        descriptor.size - 1 >= os_page_size() || !program_has_code(program, start, descriptor.size) ||
        handler - start < descriptor.size || !has_bytes_for_signature(program, handler))
        return;
    /* A table of functions, with a number between two of them, has the same shape. */
    if (!is_inner_instruction(program, start) && !follows_known_signature(program, handler))
        return;
    for (uint32_t offset = start; offset < start + descriptor.size; offset++)
        refuse_holder(program, offset);
    keep_abort_handler(program, handler);
}

void restartable_note_address(struct program *program, struct function *user, uint32_t target)
{
    if (!has_bytes_for_signature(program, target) || !follows_known_signature(program, target))
        return;
    function_refuse(user, REFUSAL_RESTARTABLE);
    keep_abort_handler(program, target);
}
