#include "decoder/analysis/recording_pack.h"
#include "decoder/cli/input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/pack_report.h"

static const struct flag own_flags[] = {
    {"sources", FLAG_SWITCH, NULL, "Also store the source files, for listings", 0},
    {0},
};

static void show(const struct pack *pack, const struct arguments *arguments)
{
    if (!arguments_has(arguments, "json")) {
        pack_print(pack);
        caveats_print(pack->problems);
        return;
    }
    struct json json = json_to(stdout);
    json_begin_object(&json, NULL);
    caveats_json(&json, pack->problems);
    pack_json(&json, pack);
    json_end_object(&json);
}

static int pack_input(const struct input *input, const struct arguments *arguments, struct error *error)
{
    struct pack pack;
    if (!recording_pack(&pack, input->recording, input->symbols, arguments_has(arguments, "sources"), error))
        return STATUS_USAGE;
    show(&pack, arguments);
    pack_deinit(&pack);
    return STATUS_DONE;
}

static int run(const struct arguments *arguments, struct error *error)
{
    if (arguments->operand_count > 1) {
        error_set(error, "pack takes one recording at a time");
        return STATUS_USAGE;
    }
    return input_run(pack_input, arguments, error);
}

const struct command command_pack = {
    .name = "pack",
    .operands = "[RECORDING]",
    .summary = "Store the symbols in a recording, so that it reads anywhere",
    .description =
        "Copies the names and line tables of the recorded binaries into the recording. It can then be "
        "read after a rebuild, or on another machine. If an upgrade has replaced the binaries, pack "
        "while the process still runs.",
    .flags = {own_flags, json_flags, input_flags},
    .run = run,
};
