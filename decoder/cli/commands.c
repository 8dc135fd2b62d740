#include "decoder/cli/commands.h"

#include "decoder/base/text.h"

extern const struct command command_record __attribute__((weak)), command_report __attribute__((weak)),
    command_heap __attribute__((weak)), command_calls __attribute__((weak)),
    command_coverage __attribute__((weak)), command_annotate __attribute__((weak)),
    command_jit __attribute__((weak)), command_diff __attribute__((weak)), command_top __attribute__((weak)),
    command_control __attribute__((weak)), command_html __attribute__((weak)),
    command_export __attribute__((weak)), command_pack __attribute__((weak)),
    command_info __attribute__((weak)), command_verify __attribute__((weak)),
    command_dump __attribute__((weak)), command_help;

const struct command *const commands[] = {
    &command_record, &command_report, &command_heap,   &command_calls,   &command_coverage, &command_annotate,
    &command_jit,    &command_diff,   &command_top,    &command_control, &command_html,     &command_export,
    &command_pack,   &command_info,   &command_verify, &command_dump,    &command_help,     NULL,
};

const struct command *commands_find(const char *name, struct error *error)
{
    const char *names[G_N_ELEMENTS(commands)] = {0};
    for (size_t index = 0; index < G_N_ELEMENTS(commands) - 1; index++) {
        names[index] = commands[index] ? commands[index]->name : "";
        if (commands[index] && strcmp(names[index], name) == 0)
            return commands[index];
    }
    const char *nearest = text_nearest(name + strspn(name, "-"), names);
    if (g_file_test(name, G_FILE_TEST_IS_DIR) && !nearest)
        error_set(error, "'%s' is not a command; to read a recording, run: libtrace report %s", name, name);
    else if (nearest)
        error_set(error, "'%s' is not a command; did you mean '%s'?", name, nearest);
    else
        error_set(error, "'%s' is not a command; see libtrace --help", name);
    return NULL;
}
