#include "preload/rewrite/hits/hazards.h"

#include "recorder/os/os.h"

enum { OPCODE_SET_EAX = 0xb8, UNKNOWN_NUMBER = -1 };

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
        memmem(program->code + function->start, function->end - function->start, "\x0f\x05", 2) &&
        has_hazard(program, function))
        return has_system_call = true;
    return false;
}
