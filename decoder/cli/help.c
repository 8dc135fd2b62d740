#include "decoder/cli/help.h"

#include "decoder/base/terminal.h"
#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"

enum { TERM_WIDTH = 20 };

static void print_definition(const char *term, int term_width, const char *meaning)
{
    if (strlen(term) <= (size_t)term_width) {
        terminal_print(STYLE_POSITION, "  %-*s  ", term_width, term);
        terminal_finish_line(STYLE_PLAIN, (size_t)term_width + 4, meaning);
    } else {
        terminal_line(STYLE_POSITION, "  %s", term);
        terminal_paragraph(STYLE_PLAIN, "%*s%s", term_width + 4, "", meaning);
    }
}

void help_print_overview(void)
{
    terminal_paragraph(STYLE_PLAIN, "libtrace records what a native program allocates, calls and runs.");
    terminal_newline();
    terminal_line(STYLE_HEADING, "Usage");
    terminal_line(STYLE_PLAIN, "  libtrace record -- ./app      or: LD_PRELOAD=libtrace.so ./app");
    terminal_line(STYLE_PLAIN, "  libtrace COMMAND [FLAG...] [RECORDING...]");
    terminal_newline();
    terminal_line(STYLE_HEADING, "Commands");
    for (const struct command *const *command = commands; *command; command++)
        print_definition((*command)->name, 8, (*command)->summary);
    terminal_newline();
    terminal_paragraph(STYLE_PLAIN,
                       "With no RECORDING, a command reads the newest one in the current directory. "
                       "libtrace COMMAND --help lists its flags; libtrace --version gives the version.");
}

char *help_flag_usage(const struct flag *flag)
{
    GString *usage = g_string_new(NULL);
    if (flag->letter)
        g_string_append_printf(usage, "-%c, ", flag->letter);
    g_string_append_printf(usage, "--%s", flag->name);
    if (flag->kind != FLAG_SWITCH)
        g_string_append_printf(usage, " %s", flag->value);
    return g_string_free(usage, false);
}

void help_print_command(const struct command *command)
{
    terminal_print(STYLE_HEADING, "Usage: ");
    terminal_line(STYLE_PLAIN, "libtrace %s [FLAG...] %s", command->name, command->operands);
    terminal_newline();
    g_auto(GStrv) paragraphs =
        g_strsplit(command->description ? command->description : command->summary, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++)
        terminal_paragraph(STYLE_PLAIN, "%s", *paragraph);
    terminal_newline();
    terminal_line(STYLE_HEADING, "Flags");
    g_autoptr(GPtrArray) flags = arguments_flags_of(command);
    for (unsigned index = 0; index < flags->len; index++) {
        const struct flag *flag = g_ptr_array_index(flags, index);
        g_autofree char *usage = help_flag_usage(flag);
        print_definition(usage, TERM_WIDTH, flag->help);
    }
}
