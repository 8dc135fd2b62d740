#include "decoder/cli/commands.h"
#include "decoder/cli/help.h"

static const struct flag flags[] = {
    {"format", FLAG_CHOICE, "text|man|bash|zsh", "Print the man page or a shell's completion instead", 0},
    {0},
};

static int run(const struct arguments *arguments, struct error *error)
{
    static void (*const printers[])(void) = {help_print_overview, help_print_man_page,
                                             help_print_bash_completion, help_print_zsh_completion};
    if (arguments->operand_count == 0) {
        printers[arguments_number(arguments, "format", 0)]();
        return STATUS_DONE;
    }
    const struct command *command = commands_find(arguments->operands[0], error);
    if (!command)
        return STATUS_USAGE;
    help_print_command(command);
    return STATUS_DONE;
}

const struct command command_help = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "List the commands, or one command's flags",
    .description = "Lists the commands, or describes one of them.",
    .flags = {flags},
    .run = run,
};
