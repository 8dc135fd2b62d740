#include "preload/rewrite/copy/slot_probes.h"

#include "preload/rewrite/copy/probes.h"
#include "recorder/calls/untimed_slots.h"
#include "recorder/os/tick_watch.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"

enum { IF_NOT_EQUAL = 5, IF_NEGATIVE = 8, MOST_FAILURES = 5, OPCODE_RETURN = 0xc3 };

struct probe {
    struct assembler *assembler;
    uint32_t offset;
    bool keeps_flags;
    uint8_t *failures[MOST_FAILURES]; /* the ends of the jumps to the hook */
    size_t failure_count;
};

bool slot_probes_are_possible(void)
{
    /* A detach could not move a thread out of one. */
    if (!image_settings.min_time_ns || image_is_attaching)
        return false;
    tick_watch_start();
    return tick_watch_works();
}

#define EMIT(probe, ...) \
    (assembler_stand_at((probe)->assembler, (probe)->offset, 0), ASSEMBLE((probe)->assembler, __VA_ARGS__))

static void put_thread_offset(const struct probe *probe, const void *variable)
{
    assemble_int32(probe->assembler, (const char *)variable - (const char *)__builtin_thread_pointer());
}

static uint8_t *jump_ahead(const struct probe *probe, int condition)
{
    assembler_stand_at(probe->assembler, probe->offset, 0);
    write_opcode(probe->assembler, condition, true);
    return ++probe->assembler->next;
}

static void land(const struct probe *probe, uint8_t *jump_end)
{
    jump_end[-1] = (uint8_t)(probe->assembler->next - jump_end);
}

static void fail(struct probe *probe, int condition)
{
    probe->failures[probe->failure_count++] = jump_ahead(probe, condition);
}

static void require_rax(struct probe *probe, const uint64_t *variable)
{
    EMIT(probe, 0x64, 0x48, 0x3b, 0x04, 0x25); /* cmp %fs:variable, %rax */
    put_thread_offset(probe, variable);
    fail(probe, IF_NOT_EQUAL);
}

/* Leaves the address of the slot's stack pointer in %rax. */
static void begin(struct probe *probe, const _Atomic uint32_t *word)
{
    EMIT(probe, 0x48, 0x89, 0x44, 0x24, 0xf8); /* mov %rax, -8(%rsp) */
    if (probe->keeps_flags) {
        EMIT(probe, 0x9f);                   /* lahf */
        EMIT(probe, 0x0f, 0x90, 0xc0);       /* seto %al */
        EMIT(probe, 0x89, 0x44, 0x24, 0xf0); /* mov %eax, -16(%rsp) */
    }
    const volatile void *tick = tick_watch_stamp_address();
    EMIT(probe, 0x48, 0xa1); /* movabs tick, %rax */
    assemble_bytes(probe->assembler, (const void *)&tick, sizeof tick);
    require_rax(probe, &untimed_gate.tick);
    EMIT(probe, 0x8b, 0x05); /* mov word(%rip), %eax */
    assemble_distance(probe->assembler, word);
    EMIT(probe, 0x64, 0x48, 0x03, 0x04, 0x25); /* add %fs:stack_pointers, %rax */
    put_thread_offset(probe, &untimed_gate.stack_pointers);
}

static void restore(const struct probe *probe)
{
    if (probe->keeps_flags) {
        EMIT(probe, 0x8b, 0x44, 0x24, 0xf0); /* mov -16(%rsp), %eax */
        EMIT(probe, 0x04, 0x7f);             /* add $127, %al: overflows if the flag was set */
        EMIT(probe, 0x9e);                   /* sahf */
    }
    EMIT(probe, 0x48, 0x8b, 0x44, 0x24, 0xf8); /* mov -8(%rsp), %rax */
}

static void write_hook(const struct probe *probe, const struct program *program, enum probe_stub stub)
{
    for (size_t i = 0; i < probe->failure_count; i++)
        land(probe, probe->failures[i]);
    restore(probe);
    probe_hook(probe->assembler, probe->offset, stub, program->base + probe->offset);
}

static const _Atomic uint32_t *word_of(const struct writer *writer, const struct function *function)
{
    return &writer->program->slot_words[function_number(writer->program, function)];
}

void slot_probe_entry(struct writer *writer, const struct function *function)
{
    struct probe probe = {.assembler = writer->assembler, .offset = function->start};
    begin(&probe, word_of(writer, function));
    EMIT(&probe, 0x48, 0x83, 0x38, 0); /* cmpq $0, (%rax) */
    fail(&probe, IF_NOT_EQUAL);
    EMIT(&probe, 0x48, 0x89, 0x44, 0x24, 0xf0); /* mov %rax, -16(%rsp) */
    EMIT(&probe, 0x64, 0x48, 0x8b, 0x04, 0x25); /* mov %fs:control, %rax */
    put_thread_offset(&probe, &untimed_gate.control);
    EMIT(&probe, 0x48, 0x8b, 0x00); /* mov (%rax), %rax */
    require_rax(&probe, &untimed_gate.control_seen);
    EMIT(&probe, 0x64, 0x83, 0x3c, 0x25); /* cmpl $0, %fs:recording_hidden_depth */
    put_thread_offset(&probe, &recording_hidden_depth);
    ASSEMBLE(probe.assembler, 0);
    fail(&probe, IF_NOT_EQUAL);
    EMIT(&probe, 0x64, 0xff, 0x0c, 0x25); /* decl %fs:until_glance */
    put_thread_offset(&probe, &untimed_gate.until_glance);
    fail(&probe, IF_NEGATIVE);
    EMIT(&probe, 0x48, 0x8b, 0x44, 0x24, 0xf0); /* mov -16(%rsp), %rax */
    EMIT(&probe, 0x48, 0xff, 0x80);             /* incq count(%rax) */
    assemble_int32(probe.assembler,
                   offsetof(struct untimed_calls, counts) - offsetof(struct untimed_calls, stack_pointers));
    EMIT(&probe, 0x48, 0x89, 0x20); /* mov %rsp, (%rax) */
    restore(&probe);
    uint8_t *counted = jump_ahead(&probe, ALWAYS);
    write_hook(&probe, writer->program, STUB_ENTER);
    land(&probe, counted);
}

static bool ends_in_plain_return(const struct writer *writer)
{
    return writer->program->base[writer->last] == OPCODE_RETURN;
}

/* If a handler gathers the call after the comparison, the xor finds that out, and a second undoes it. */
void slot_probe_exit(struct writer *writer, const struct function *function)
{
    struct probe probe = {
        .assembler = writer->assembler, .offset = function->start, .keeps_flags = writer->exits_keep_flags};
    begin(&probe, word_of(writer, function));
    EMIT(&probe, 0x48, 0x39, 0x20); /* cmp %rsp, (%rax) */
    fail(&probe, IF_NOT_EQUAL);
    EMIT(&probe, 0x48, 0x31, 0x20); /* xor %rsp, (%rax) */
    uint8_t *gathered = jump_ahead(&probe, IF_NOT_EQUAL), *counted = NULL;
    restore(&probe);
    if (ends_in_plain_return(writer))
        EMIT(&probe, OPCODE_RETURN);
    else
        counted = jump_ahead(&probe, ALWAYS);
    land(&probe, gathered);
    EMIT(&probe, 0x48, 0x31, 0x20);
    write_hook(&probe, writer->program, STUB_EXIT);
    if (counted)
        land(&probe, counted);
}
