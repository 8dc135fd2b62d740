#include "recorder/store/process_notes.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "recorder/base/typed_text.h"
#include "recorder/base/varint.h"
#include "recorder/format/process_records.h"
#include "recorder/os/clock.h"
#include "recorder/os/environment.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"
#include "recorder/store/quota.h"

enum { COMMAND_SIZE = 16 << 10 /* later arguments are left out */ };

static _Atomic uint32_t last_launch;

static bool may_note(void)
{
    return image_is_writable() && quota_allows_names();
}

static size_t describe_command(uint8_t *record)
{
    char **arguments = environment_arguments();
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

static void note_setting(enum setting setting)
{
    const char *variable = setting_variable(setting), *value = image_settings.text[setting];
    uint8_t head[TYPED_WORD_MAX + 2 * VARINT_MAX_SIZE];
    uint8_t *end = put_varint(put_string(head, variable, strlen(variable)), strlen(value));
    definitions_write_extended(PROCESS_SETTING, head, (size_t)(end - head), value, strlen(value));
}

void process_note_command(void)
{
    static uint8_t record[COMMAND_SIZE + PATH_MAX];
    static size_t size;
    if (size == 0)
        size = describe_command(record);
    last_launch = 0;
    DEFINITIONS_WRITE_FIELDS(PROCESS_PROCESSOR, NULL, CPU_ELF_MACHINE);
    definitions_write_extended(PROCESS_COMMAND, record, size, NULL, 0);
    const char *project = image_settings.text[SETTING_PROJECT];
    if (project)
        DEFINITIONS_WRITE_FIELDS(PROCESS_PROJECT, project,
                                 image_settings.text[SETTING_MODULES] || !image_settings.follow);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting_is_of_calls(setting) && image_settings.text[setting])
            note_setting(setting);
}

void process_note_clock(void)
{
    if (!may_note())
        return;
    struct clock_anchor now = clock_anchor_now();
    DEFINITIONS_WRITE_FIELDS(PROCESS_CLOCK_ANCHOR, NULL, now.ticks, now.monotonic_ns, now.wall_ns);
}

void process_note_thread_name(uint32_t thread, const char *name)
{
    if (may_note())
        DEFINITIONS_WRITE_FIELDS(PROCESS_THREAD_NAME, name, thread, clock_ticks());
}

uint32_t process_new_launch(void)
{
    return may_note() ? ++last_launch : 0;
}

void process_note_launch(uint32_t launch, enum image_origin origin, uint32_t pid, const char *program)
{
    if (launch && image_is_writable())
        DEFINITIONS_WRITE_FIELDS(PROCESS_LAUNCH, program ? program : "", launch, origin, pid, clock_ticks());
}

void process_note_launch_failed(uint32_t launch)
{
    if (launch)
        DEFINITIONS_WRITE_FIELDS(PROCESS_LAUNCH_FAILED, NULL, launch);
}

void process_note_launch_unrecordable(uint32_t launch)
{
    if (launch)
        DEFINITIONS_WRITE_FIELDS(PROCESS_LAUNCH_UNRECORDABLE, NULL, launch);
}

void process_note_child_ended(uint32_t pid, int wait_status)
{
    if (may_note())
        DEFINITIONS_WRITE_FIELDS(PROCESS_CHILD_ENDED, NULL, pid, clock_ticks(), (uint32_t)wait_status);
}
