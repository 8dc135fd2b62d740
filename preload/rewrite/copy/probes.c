#include "preload/rewrite/copy/probes.h"

#include "call_site_stubs.h"
#include "call_stubs.h"
#include "recorder/coverage/counters.h"
#include "value_stubs.h"

void probe_stub_table(struct assembler *assembler, bool exits_keep_flags)
{
    void (*const stubs[STUB_COUNT])(void) = {
        [STUB_ATTACH] = counters_attach_stub,
        [STUB_ENTER] = call_stub_enter,
        [STUB_EXIT] = exits_keep_flags ? call_stub_exit_keeping_flags : call_stub_exit,
        [STUB_RESUME] = call_stub_resume,
        [STUB_ARGUMENTS] = value_stub_arguments,
        [STUB_RESULT] = value_stub_result,
        [STUB_ARGUMENTS_WITH_STRINGS] = value_stub_arguments_with_strings,
        [STUB_RESULT_WITH_STRINGS] = value_stub_result_with_strings,
        [STUB_LIBRARY_BEGINS] = call_stub_library_begins,
        [STUB_LIBRARY_ENDS] = call_stub_library_ends,
        [STUB_FUNCTION_ENDS] = call_stub_function_ends,
        [STUB_OPEN_CALL] = call_stub_open_call,
        [STUB_TAIL_CALL] = call_stub_tail_call,
        [STUB_ONWARD_TAIL_CALL] = call_stub_onward_tail_call,
        [STUB_RETURNED] = call_stub_returned,
        [STUB_RETURNING] = call_stub_returning,
    };
    assemble_bytes(assembler, stubs, sizeof stubs);
}

void probe_call_stub(struct assembler *assembler, uint32_t offset, unsigned pushed, enum probe_stub stub)
{
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0xff, 0x15); /* call *stub(%rip) */
    assemble_distance(assembler, assembler->start + stub * sizeof(void *));
    /* Unwinders look up a return address less one. */
    assembler->next--;
    assembler_stand_at(assembler, offset, pushed);
    assembler->next++;
    assembler_stand_at(assembler, offset, pushed);
}

static void branch_if_zero(struct assembler *assembler, uint32_t offset, uint8_t segment, int64_t flag_offset,
                           const uint8_t *target)
{
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, segment, 0x80, 0x3c, 0x25); /* cmpb $0, %segment:flag_offset */
    assemble_int32(assembler, flag_offset);
    ASSEMBLE(assembler, 0);
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0x74, (uint8_t)(target - assembler->next - SHORT_JUMP_SIZE)); /* je */
}

void probe_entry_check(struct assembler *assembler, uint32_t offset)
{
    const uint8_t *slow_path = assembler->next;
    probe_call_stub(assembler, offset, 0, STUB_ATTACH);
    ASSEMBLE(assembler, OPCODE_SHORT_JUMP, ENTRY_CHECK_SIZE);
    branch_if_zero(assembler, offset, 0x64, counters_thread_flag_offset(), slow_path);
    branch_if_zero(assembler, offset, 0x65, COUNTERS_PROCESS_FLAG_OFFSET, slow_path);
}

void probe_jump_slot(struct assembler *assembler, uint32_t offset, size_t size)
{
    assembler_stand_at(assembler, offset, 0);
    if (size == SHORT_JUMP_SIZE)
        ASSEMBLE(assembler, 0x66, 0x90);
    else
        ASSEMBLE(assembler, 0x0f, 0x1f, 0x44, 0, 0);
}

void probe_fork_check(struct assembler *assembler, uint32_t offset)
{
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0x65, 0x0f, 0xb6, 0x0c, 0x25); /* movzbl %gs:flag, %ecx */
    assemble_int32(assembler, COUNTERS_PROCESS_FLAG_OFFSET);
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0xe3, SHORT_JUMP_SIZE); /* jrcxz */
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, OPCODE_SHORT_JUMP, 0);
    uint8_t *slow_path = assembler->next;
    assembler_stand_at(assembler, offset, 0);
    assemble_move_stack(assembler, -RED_ZONE_SIZE);
    assembler_stand_at(assembler, offset, RED_ZONE_SIZE);
    ASSEMBLE(assembler, 0x9c); /* pushf */
    probe_call_stub(assembler, offset, RED_ZONE_SIZE + 8, STUB_ATTACH);
    ASSEMBLE(assembler, 0x9d); /* popf */
    assembler_stand_at(assembler, offset, RED_ZONE_SIZE);
    assemble_move_stack(assembler, RED_ZONE_SIZE);
    slow_path[-1] = (uint8_t)(assembler->next - slow_path);
}

void probe_increment(struct assembler *assembler, uint32_t counter)
{
    ASSEMBLE(assembler, 0x65, 0x48, 0xff, 0x04, 0x25); /* incq %gs:counter */
    assemble_int32(assembler, counter);
}

void probe_count(struct assembler *assembler, uint32_t offset, uint32_t counter)
{
    assembler_stand_at(assembler, offset, 0);
    probe_increment(assembler, counter);
}

/* Not a load and a store: a signal handler that ran the same block between them would lose its counts.
 * Not pushf and popf, which take ten times as long. */
void probe_count_saving_flags(struct assembler *assembler, uint32_t offset, uint32_t counter)
{
    const unsigned pushed = RED_ZONE_SIZE + 8;
    assembler_stand_at(assembler, offset, 0);
    assemble_move_stack(assembler, -RED_ZONE_SIZE);
    assembler_stand_at(assembler, offset, RED_ZONE_SIZE);
    ASSEMBLE(assembler, 0x50); /* push %rax */
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0x9f); /* lahf */
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0x0f, 0x90, 0xc0); /* seto %al */
    assembler_stand_at(assembler, offset, pushed);
    probe_increment(assembler, counter);
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0x04, 0x7f); /* add $127, %al: overflows if it was set */
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0x9e); /* sahf */
    assembler_stand_at(assembler, offset, pushed);
    ASSEMBLE(assembler, 0x58); /* pop %rax */
    assembler_stand_at(assembler, offset, RED_ZONE_SIZE);
    assemble_move_stack(assembler, RED_ZONE_SIZE);
}

enum probe_stub probe_entry_stub(enum value_choice choice)
{
    return choice == VALUES_WITH_STRINGS ? STUB_ARGUMENTS_WITH_STRINGS : choice ? STUB_ARGUMENTS : STUB_ENTER;
}

enum probe_stub probe_return_stub(enum value_choice choice)
{
    return choice == VALUES_WITH_STRINGS ? STUB_RESULT_WITH_STRINGS : choice ? STUB_RESULT : STUB_EXIT;
}

void probe_hook(struct assembler *assembler, uint32_t offset, enum probe_stub stub, const void *function)
{
    assembler_stand_at(assembler, offset, 0);
    ASSEMBLE(assembler, 0x57); /* push %rdi */
    assembler_stand_at(assembler, offset, 8);
    ASSEMBLE(assembler, 0x48, 0x8d, 0x3d); /* lea function(%rip), %rdi */
    assemble_distance(assembler, function);
    probe_call_stub(assembler, offset, 8, stub);
    ASSEMBLE(assembler, 0x5f); /* pop %rdi */
}
