#include <stdio.h>

#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"
#include "decoder/cli/help.h"
#include "recorder/base/settings.h"

/* Each line of the text as one line of roff that cannot be taken for a request. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n.br\n\\&", stdout);
        else if (*text == '\\' || *text == '-')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else if (*text == '|')
            fputs("|\\:", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_definition(const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", stdout);
    print_text(term);
    print_text(meaning);
}

static void print_command(const struct command *command)
{
    printf(".SS libtrace %s %s\n", command->name, command->operands);
    print_text(command->description ? command->description : command->summary);
    g_autoptr(GPtrArray) flags = arguments_flags_of(command);
    for (unsigned index = 0; index + 1 < flags->len; index++) {
        const struct flag *flag = g_ptr_array_index(flags, index);
        g_autofree char *usage = help_flag_usage(flag);
        print_definition(usage, flag->help);
    }
}

void help_print_man_page(void)
{
    puts(".TH LIBTRACE 1 \"\" \"libtrace " LIBTRACE_VERSION "\"\n"
         ".ad l\n"
         ".nh\n"
         ".SH NAME\n"
         "libtrace \\- record and report a program's allocations, calls and executed lines\n"
         ".SH SYNOPSIS\n"
         ".B LD_PRELOAD=libtrace.so\n"
         ".I program\n"
         ".br\n"
         ".B libtrace\n"
         ".IR command \" [\" flag \"...] [\" recording ...]\n"
         ".SH DESCRIPTION");
    print_text(
        "The preloaded library records a program and its children into a directory, with no rebuild. "
        "The command turns that recording into reports. Given no recording, it reads the newest one in "
        "the current directory. XRay logs and Tarantool memprof files are read as recordings too.");
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(".SH ENVIRONMENT");
#define PRINT_SETTING(id, flag, letter, value, help) print_definition(SETTING_PREFIX #id "=" value, help);
    SETTINGS(PRINT_SETTING)
    print_definition("NO_COLOR", "Reports have no colour.");
    print_definition("COLUMNS", "The width that reports fit, in place of the terminal's.");
    print_definition("DEBUGINFOD_URLS", "Servers to ask for debug files. Unset, none is asked.");
    puts(".SH EXIT STATUS");
    print_definition("0", "Done, also when a report says that it is incomplete.");
    print_definition("1", "A check failed: verify found damage, or a limit was passed.");
    print_definition("2", "Wrong usage or unreadable input.");
    puts(".PP");
    print_text("libtrace record passes on the status of the program that it ran.");
    puts(".SH SEE ALSO");
    print_text("The guide and the reference, which the Debian package has in /usr/share/doc/libtrace/docs.");
}
