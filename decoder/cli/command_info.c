#include "decoder/cli/input.h"
#include "decoder/report/info_report.h"

enum { TEXT_ROWS = 40 };

static int run(const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    struct inventory inventory;
    inventory_take(&inventory, input.recording);
    size_t limit = input_row_limit(arguments, TEXT_ROWS);
    if (arguments_has(arguments, "json"))
        info_print_json(&inventory, limit);
    else
        info_print(&inventory, limit);
    inventory_deinit(&inventory);
    input_close(&input);
    return STATUS_DONE;
}

const struct command command_info = {
    .name = "info",
    .operands = "[RECORDING...]",
    .summary = "Show the processes and threads of a recording",
    .description = "Draws the process tree, with each command and how it ended, and counts the events and "
                   "blocks of each process and thread.",
    .flags = {top_flags, json_flags, input_flags},
    .run = run,
};
