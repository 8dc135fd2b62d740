#include "decoder/cli/input.h"
#include "decoder/report/dump_report.h"

static const struct flag dump_flags[] = {
    {"headers", FLAG_SWITCH, NULL, "Leave out the records", 0},
    {0},
};

static int run(const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    dump_print(input.recording, (struct dump_options){.as_json = arguments_has(arguments, "json"),
                                                      .headers_only = arguments_has(arguments, "headers")});
    input_close(&input);
    return STATUS_DONE;
}

const struct command command_dump = {
    .name = "dump",
    .operands = "[RECORDING...]",
    .summary = "Print every record, block by block",
    .description =
        "Prints each block's header and then its records, with their offsets in the block. The wording "
        "of a record is for people, and may change.",
    .flags = {dump_flags, json_flags, input_flags},
    .run = run,
};
