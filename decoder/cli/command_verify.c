#include "decoder/cli/input.h"
#include "decoder/read/coverage/counts.h"
#include "decoder/report/info_report.h"

static int run(const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    struct inventory inventory;
    inventory_take(&inventory, input.recording);
    counts_verify(input.recording);
    (arguments_has(arguments, "json") ? verify_print_json : verify_print)(&inventory);
    int status = input.recording->damaged ? STATUS_CHECK_FAILED : STATUS_DONE;
    inventory_deinit(&inventory);
    input_close(&input);
    return status;
}

const struct command command_verify = {
    .name = "verify",
    .operands = "[RECORDING...]",
    .summary = "Check every block of a recording",
    .description =
        "Checks the checksum, the records and the order of every block, and that no block or file is "
        "missing. Names the place of any damage, and then exits with status 1.",
    .flags = {json_flags, input_flags},
    .run = run,
};
