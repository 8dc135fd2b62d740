#include "recorder/image/process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "recorder/buffer/definitions.h"
#include "recorder/format/process_records.h"
#include "recorder/image/image.h"
#include "recorder/ring/room.h"

enum {
    COMMAND_SIZE = 16 << 10, /* later arguments are left out */
    PROBLEM_SIZE = 512,
    MAX_NUMBERS = 5
};

extern void *__libc_stack_end;

static _Atomic uint32_t last_launch;

char **process_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

char **process_environment(void)
{
    return environ ? environ : process_arguments() + *(long *)__libc_stack_end + 1;
}

/* A record of `count` numbers and then, unless it is NULL, a string. */
static void write_record(enum process_record kind, const uint64_t *numbers, size_t count, const char *text)
{
    uint8_t head[(MAX_NUMBERS + 1) * VARINT_MAX_SIZE], *next = head;
    size_t size = text ? strlen(text) : 0;
    for (size_t i = 0; i < count; i++)
        next = put_varint(next, numbers[i]);
    if (text)
        next = put_varint(next, size);
    definitions_write_extended(kind, head, (size_t)(next - head), text, size);
}

#define WRITE_RECORD(kind, text, ...)                   \
    write_record(kind, (const uint64_t[]){__VA_ARGS__}, \
                 sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text)

static bool has_room(void)
{
    return !image_has_stopped() && room_for_names();
}

static size_t describe_command(uint8_t *record)
{
    char **arguments = process_arguments();
    char *path = (char *)record + COMMAND_SIZE;
    long path_size = os_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX);
    uint8_t *next = put_string(record, path, path_size > 0 ? (size_t)path_size : 0);
    size_t count = 0, size = (size_t)(next - record) + VARINT_MAX_SIZE;
    while (arguments[count] && (size += strnlen(arguments[count], PATH_MAX) + 2) <= COMMAND_SIZE)
        count++;
    next = put_varint(next, count);
    for (size_t i = 0; i < count; i++)
        next = put_string(next, arguments[i], strnlen(arguments[i], PATH_MAX));
    return (size_t)(next - record);
}

void process_note_command(void)
{
    static uint8_t record[COMMAND_SIZE + PATH_MAX];
    static size_t size;
    if (size == 0)
        size = describe_command(record);
    last_launch = 0;
    definitions_write_extended(PROCESS_COMMAND, record, size, NULL, 0);
}

void process_note_clock(void)
{
    if (!has_room())
        return;
    struct clock_anchor now = clock_anchor_now();
    WRITE_RECORD(PROCESS_CLOCK_ANCHOR, NULL, now.ticks, now.monotonic_ns, now.wall_ns);
}

void process_note_thread_name(uint32_t thread, const char *name)
{
    if (has_room())
        WRITE_RECORD(PROCESS_THREAD_NAME, name, thread, clock_ticks());
}

uint32_t process_new_launch(void)
{
    return has_room() ? ++last_launch : 0;
}

void process_note_launch(uint32_t launch, enum image_origin origin, uint32_t pid, const char *program)
{
    if (launch && !image_has_stopped())
        WRITE_RECORD(PROCESS_LAUNCH, program ? program : "", launch, origin, pid, clock_ticks());
}

void process_note_launch_failed(uint32_t launch)
{
    if (launch)
        WRITE_RECORD(PROCESS_LAUNCH_FAILED, NULL, launch);
}

void process_note_launch_unrecordable(uint32_t launch)
{
    if (launch && !image_has_stopped())
        WRITE_RECORD(PROCESS_LAUNCH_UNRECORDABLE, NULL, launch);
}

void process_note_child_ended(uint32_t pid, int wait_status)
{
    if (has_room())
        WRITE_RECORD(PROCESS_CHILD_ENDED, NULL, pid, clock_ticks(), (uint32_t)wait_status);
}

void image_note_problem(bool is_loss, const char *format, ...)
{
    if (!image_settle_if_forked())
        return;
    char text[PROBLEM_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    WRITE_RECORD(PROCESS_PROBLEM, text, is_loss, clock_ticks());
}
