#include "recorder/calls/value_writer.h"

#include <errno.h>
#include <string.h>

#include "dwarf_registers.h"
#include "recorder/calls/call_deferral.h"
#include "recorder/calls/call_events.h"
#include "recorder/format/value_records.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"
#include "recorder/store/thread.h"
#include "value_stubs.h"

enum {
    ADDRESS_BITS = 56,
    LOWEST_ADDRESS = 1 << 16,
    HEAD_SIZE = 4, /* the tag, the kind, and a length that always takes two bytes */
    PLAIN_SIZE = HEAD_SIZE + (5 + VALUE_REGISTER_COUNT + VALUES_MAX_STACK_WORDS) * VARINT_MAX_SIZE,
    STRINGS_SIZE = VALUES_MAX_STRINGS * (2 * VARINT_MAX_SIZE + VALUES_MAX_STRING_SIZE),
};

struct values {
    enum call_extended_kind kind;
    const uint64_t *registers;
    uint32_t integers, vectors; /* a bit for each register that is wanted */
    uint64_t stack[VALUES_MAX_STACK_WORDS];
    size_t stack_count;
    uint8_t strings[STRINGS_SIZE], *strings_end;
    size_t string_count;
};

static size_t bytes_in_page(uintptr_t address, size_t size)
{
    size_t left = os_page_of(address) + os_page_size() - address;
    return size < left ? size : left;
}

static void read_stack(struct values *values)
{
    uintptr_t pointer = values->registers[DWARF_STACK_POINTER];
    size_t skipped = VALUE_ENTRY_FRAME_WORDS * sizeof(uint64_t), wanted = sizeof values->stack;
    size_t size = bytes_in_page(pointer, skipped + wanted);
    size = size > skipped ? size - skipped : 0;
    memcpy(values->stack, (const void *)(pointer + skipped), size);
    long more = size < wanted
                    ? os_copy_safely((uint8_t *)values->stack + size, pointer + skipped + size, wanted - size)
                    : 0;
    values->stack_count = (size + (more > 0 ? (size_t)more : 0)) / sizeof(uint64_t);
}

static void note_refusal(void)
{
    static _Atomic uint64_t noted_image;
    if (noted_image != image_id() && atomic_exchange(&noted_image, image_id()) != image_id())
        problem_note(false, "strings among arguments are shown as addresses: the process may not call "
                            "process_vm_readv, and a plain read could fault");
}

static void add_string(struct values *values, uint64_t address)
{
    if (address < LOWEST_ADDRESS || address >> ADDRESS_BITS || values->string_count == VALUES_MAX_STRINGS)
        return;
    char text[VALUES_MAX_STRING_SIZE];
    long size = os_copy_safely(text, address, sizeof text);
    if (size < 0 && size != -EFAULT)
        note_refusal();
    if (size <= 0)
        return;
    size_t length = strnlen(text, (size_t)size);
    length += length < (size_t)size;
    values->strings_end = mempcpy(put_varint(put_varint(values->strings_end, address), length), text, length);
    values->string_count++;
}

/* The types are not known here, so whatever could be a pointer is tried; of a result, which is read on
 * the call's time, only its first register. */
static void read_strings(struct values *values)
{
    enum { STACK_STRINGS = 2 };
    uint32_t left =
        values->kind == EXTENDED_CALL_RESULT ? values->integers & -values->integers : values->integers;
    for (; left; left &= left - 1)
        add_string(values, values->registers[__builtin_ctz(left)]);
    for (size_t index = 0; index < values->stack_count && index < STACK_STRINGS; index++)
        add_string(values, values->stack[index]);
}

static size_t put_record(uint8_t *record, const struct values *values, uint32_t id)
{
    uint32_t wanted = values->integers | values->vectors;
    uint8_t *next = put_varint(put_varint(put_varint(record + HEAD_SIZE, id), VALUE_MACHINE), wanted);
    for (; wanted; wanted &= wanted - 1)
        next = put_varint(next, values->registers[__builtin_ctz(wanted)]);
    next = put_varint(next, values->stack_count);
    for (size_t index = 0; index < values->stack_count; index++)
        next = put_varint(next, values->stack[index]);
    next = mempcpy(put_varint(next, values->string_count), values->strings,
                   (size_t)(values->strings_end - values->strings));
    size_t length = (size_t)(next - record) - HEAD_SIZE;
    const uint8_t head[HEAD_SIZE] = {TAG_EXTENDED, values->kind, length | 0x80, length >> 7};
    memcpy(record, head, sizeof head);
    return HEAD_SIZE + length;
}

static void write_values(const struct call_point *point, const struct values *values)
{
    struct buffer *buffer = buffer_enter_holding();
    if (!buffer)
        return;
    const struct call_frame *call = call_events_innermost(buffer);
    if (call && call->point.function == point->function &&
        call->point.stack_pointer == point->stack_pointer) {
        uint8_t record[PLAIN_SIZE + STRINGS_SIZE];
        buffer->may_pack_lightly = false; /* these records are long and much alike */
        size_t size = put_record(record, values, call->id);
        /* A ring may keep the block of a call's exit without the one before, so the result must share it. */
        size_t exit_size = values->kind == EXTENDED_CALL_RESULT ? BUFFER_RESERVE : 0;
        if (!call_deferral_hold(buffer, record, size) && buffer_reserve(buffer, size + exit_size))
            buffer_commit(buffer, mempcpy(buffer->next, record, size));
    }
    buffer_leave(buffer);
}

static void read_values(struct values *values, bool is_result, const uint64_t *registers, bool with_strings)
{
    values->kind = is_result ? EXTENDED_CALL_RESULT : EXTENDED_CALL_ARGUMENTS;
    values->registers = registers;
    values->integers = is_result ? VALUE_INTEGER_RESULTS : VALUE_INTEGER_ARGUMENTS;
    values->vectors = is_result ? VALUE_VECTOR_RESULTS : VALUE_VECTOR_ARGUMENTS;
    values->stack_count = values->string_count = 0;
    values->strings_end = values->strings;
    if (!is_result)
        read_stack(values);
    if (with_strings)
        read_strings(values);
}

/* Arguments are read before the entry's time is taken, so that their system calls do not count as the call's.
 */
static void record(enum call_action action, uintptr_t function, const uint64_t *registers, bool with_strings)
{
    const struct call_point point =
        call_point_of_stub(function, (const uintptr_t *)registers[DWARF_STACK_POINTER]);
    struct values values;
    bool is_wanted = recording_of(RECORDED_CALLS) == RECORDING_ON;
    if (is_wanted)
        read_values(&values, action == CALL_ACTION_EXIT, registers, with_strings);
    if (is_wanted && action == CALL_ACTION_EXIT)
        write_values(&point, &values);
    if (!call_writer_try(action, &point))
        call_events_record(action, &point);
    if (is_wanted && action == CALL_ACTION_ENTER)
        write_values(&point, &values);
}

void value_writer_arguments(uintptr_t function, const uint64_t *registers)
{
    record(CALL_ACTION_ENTER, function, registers, false);
}

void value_writer_result(uintptr_t function, const uint64_t *registers)
{
    record(CALL_ACTION_EXIT, function, registers, false);
}

void value_writer_arguments_with_strings(uintptr_t function, const uint64_t *registers)
{
    record(CALL_ACTION_ENTER, function, registers, true);
}

void value_writer_result_with_strings(uintptr_t function, const uint64_t *registers)
{
    record(CALL_ACTION_EXIT, function, registers, true);
}
