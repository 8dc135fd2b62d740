#include "decoder/cli/commands.h"

#include "decoder/base/text.h"

extern const struct command command_record, command_attach, command_report, command_heap, command_leaks,
    command_calls, command_coverage, command_annotate, command_jit, command_diff, command_top,
    command_control, command_html, command_export, command_pack, command_info, command_verify, command_dump,
    command_help;

const struct command *const commands[] = {
    &command_record, &command_attach,   &command_report,   &command_heap,   &command_leaks,
    &command_calls,  &command_coverage, &command_annotate, &command_jit,    &command_diff,
    &command_top,    &command_control,  &command_html,     &command_export, &command_pack,
    &command_info,   &command_verify,   &command_dump,     &command_help,   NULL,
};

const struct command *commands_find(const char *name, struct error *error)
{
    const char *names[G_N_ELEMENTS(commands)] = {0};
    for (size_t index = 0; commands[index]; index++) {
        names[index] = commands[index]->name;
        if (strcmp(names[index], name) == 0)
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
