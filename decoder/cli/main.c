#include <errno.h>
#include <stdio.h>

#include "decoder/base/out_of_memory.h"
#include "decoder/base/terminal.h"
#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"
#include "decoder/cli/help.h"

static int run_command(const char *name, const char *const *words, struct error *error)
{
    const struct command *command = commands_find(name, error);
    if (!command)
        return STATUS_USAGE;
    struct arguments arguments;
    int status = STATUS_DONE;
    if (!arguments_parse(&arguments, command, words, error))
        status = STATUS_USAGE;
    else if (arguments_has(&arguments, "help"))
        help_print_command(command);
    else
        status = command->run(&arguments, error);
    arguments_deinit(&arguments);
    return status;
}

static int run(const char *const *words, struct error *error)
{
    if (!words[0]) {
        error_set(error, "name a command, such as: libtrace record -- ./app; libtrace --help lists them");
        return STATUS_USAGE;
    }
    if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "version") == 0) {
        terminal_line(STYLE_PLAIN, "libtrace %s", LIBTRACE_VERSION);
        return STATUS_DONE;
    }
    bool wants_help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0;
    return run_command(wants_help ? "help" : words[0], words + 1, error);
}

int main(int argc, char **argv)
{
    out_of_memory_watch();
    struct error error = {""};
    int status = run((const char *const *)argv + (argc > 0), &error);
    terminal_progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_DONE) {
        error_set(&error, "cannot write the output: %s", g_strerror(errno));
        status = STATUS_USAGE;
    }
    if (status != STATUS_DONE && error.message[0])
        terminal_complain("%s", error.message);
    return status;
}
