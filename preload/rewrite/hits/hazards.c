#include "preload/rewrite/hits/hazards.h"

#include <sys/prctl.h>

#include "recorder/elf/eh_frame.h"
#include "recorder/os/os.h"
#include "recorder/os/seccomp.h"

#define SYSTEM_CALL_BYTES "\x0f\x05"

enum { OPCODE_SET_EAX = 0xb8, UNKNOWN_NUMBER = -1, NUMBER_LIMIT = 512 };

/* The constant in eax, and the last one put in the frame, where unoptimised code keeps it. */
struct constants {
    int32_t in_eax, in_frame;
    uint8_t frame_offset;
};

static bool has_system_call;

enum refusal hazards_of_process(void)
{
    char status[1024]; /* the tracer is in its first lines */
    if (has_system_call)
        return REFUSAL_INLINE_SYSTEM_CALL;
    /* /proc/self/mem is the last resort for taking a probe out. */
    if (os_read_file("/proc/self/status", status, sizeof status) <= 0)
        return REFUSAL_NO_PROC;
    return strstr(status, "\nTracerPid:\t0\n") ? REFUSAL_NONE : REFUSAL_TRACED;
}

bool hazards_have_system_call(void)
{
    return has_system_call;
}

/* A move, lea or xor whose target is a register other than rax, as sets up an argument. */
static bool sets_other_register(const uint8_t *code)
{
    uint8_t rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    if ((code[0] & ~7) == OPCODE_SET_EAX)
        return code[0] & 7 || rex & 1;
    if (code[0] == 0x8b || code[0] == 0x8d || code[0] == 0x63) /* the target is in ModRM's reg */
        return code[1] & 0x38 || rex & 4;
    if (code[0] == 0x89 || code[0] == 0x31 || code[0] == 0xc7) /* in its r/m */
        return (code[1] & 0xc7) != 0xc0 || rex & 1;
    return false;
}

static int32_t eax_after(const uint8_t *code, struct constants known)
{
    if (memcmp(code, "\x48\x8b\x45", 3) == 0 && code[3] == known.frame_offset) /* mov offset(%rbp), %rax */
        return known.in_frame;
    if (code[0] == OPCODE_SET_EAX)
        return read_int32(code + 1);
    if (memcmp(code, "\x48\xc7\xc0", 3) == 0) /* mov $number, %rax */
        return read_int32(code + 3);
    if (memcmp(code, "\x31\xc0", 2) == 0) /* xor %eax, %eax */
        return 0;
    return sets_other_register(code) ? known.in_eax : UNKNOWN_NUMBER;
}

static void track(struct constants *known, const uint8_t *code, size_t size)
{
    known->in_eax = eax_after(code, *known);
    if (memcmp(code, "\x48\xc7\x45", 3) == 0) { /* movq $number, offset(%rbp) */
        known->frame_offset = code[3];
        known->in_frame = read_int32(code + 4);
        return;
    }
    /* Any other use of the variable may change it. */
    for (size_t i = 1; i + 1 < size; i++)
        if ((code[i] & 0xc7) == 0x45 && code[i + 1] == known->frame_offset)
            known->in_frame = UNKNOWN_NUMBER;
}

static bool is_hazard(int32_t number)
{
    return number == UNKNOWN_NUMBER || number == SYS_seccomp || number == SYS_prctl ||
           number == SYS_mprotect || number == SYS_pkey_mprotect;
}

static bool has_hazard(struct program *program, const struct function *function)
{
    const struct constants none = {UNKNOWN_NUMBER, UNKNOWN_NUMBER, 0};
    struct constants known = none;
    bool follows_call = false;
    for (uint32_t offset = function->start; offset < function->end;) {
        struct instruction instruction = program_decode(program, offset, function->end);
        if (!instruction.size)
            return false;
        if (program->marks[offset] & MARK_LEADER && !follows_call)
            known = none;
        if (instruction.kind == KIND_SYSTEM_CALL && is_hazard(known.in_eax))
            return true;
        track(&known, program->code + offset, instruction.size);
        follows_call = kind_is_call(instruction.kind);
        offset += instruction.size;
    }
    return false;
}

bool hazards_find_system_call(struct program *program)
{
    /* A sanitizer's runtime makes all its calls inline, and only for its own memory. */
    FOR_EACH_FUNCTION(function, program)
    if (function->refusal != REFUSAL_SANITIZER &&
        memmem(program->code + function->start, function->end - function->start, SYSTEM_CALL_BYTES, 2) &&
        has_hazard(program, function))
        return has_system_call = true;
    return false;
}

/* The constant that the instruction puts in a register or variable, if it can be a system call's number.
 * A store through a bare pointer is rather one to errno. */
static int32_t number_moved(const uint8_t *code, size_t size)
{
    const uint8_t *opcode = code + ((*code & 0xf0) == 0x40);
    bool is_move = size > sizeof(int32_t) &&
                   ((*opcode & ~7) == OPCODE_SET_EAX || (*opcode == 0xc7 && opcode[1] >= 0x40));
    int32_t number = is_move ? read_int32(code + size - sizeof(int32_t)) : 0;
    return number > 0 && number < NUMBER_LIMIT ? number : UNKNOWN_NUMBER;
}

/* A function with a system call and no number of its own makes any call that it is asked to. */
static bool may_ban(struct instruction_cache *cache, const uint8_t *code, const uint8_t *end)
{
    bool has_call = false, has_number = false, has_seccomp = false, has_prctl = false, has_option = false;
    for (struct instruction instruction;
         code < end && (instruction = instruction_decode(cache, code, (size_t)(end - code))).size;
         code += instruction.size) {
        int32_t number = number_moved(code, instruction.size);
        has_call |= instruction.kind == KIND_SYSTEM_CALL;
        has_number |= number != UNKNOWN_NUMBER;
        has_seccomp |= number == SYS_seccomp;
        has_prctl |= number == SYS_prctl;
        has_option |= number == PR_SET_SECCOMP || number == OPTION_DENY_WRITE_EXECUTE;
    }
    return has_call && (has_seccomp || (has_prctl && has_option) || !has_number);
}

static bool segment_may_ban(const struct loaded_module *module, const Elf64_Phdr *segment,
                            struct instruction_cache *cache)
{
    const uint8_t *next = (const uint8_t *)(module->bias + segment->p_vaddr), *end = next + segment->p_filesz;
    while (next < end && (next = memmem(next, (size_t)(end - next), SYSTEM_CALL_BYTES, 2))) {
        struct fde fde;
        if (!eh_frame_find_fde(module, (uintptr_t)next++, &fde) ||
            module_segment_of(module, fde.start, fde.size) != segment)
            continue;
        next = (const uint8_t *)(fde.start + fde.size);
        if (may_ban(cache, (const uint8_t *)fde.start, next))
            return true;
    }
    return false;
}

bool hazards_may_be_in(const struct loaded_module *module)
{
    struct instruction_cache cache = {0};
    bool is_found = false;
    for (unsigned i = 0; i < module->segment_count && !is_found; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        is_found = segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
                   segment_may_ban(module, segment, &cache);
    }
    LIST_FREE(cache.entries);
    return is_found;
}
