#include "decoder/base/terminal.h"
#include "decoder/cli/input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/scripts/jit_report.h"

enum { TEXT_SITES = 12, TEXT_TRACES = 20 };

static const struct flag own_flags[] = {
    {"traces", FLAG_SWITCH, NULL, "List every attempt and flush, in order of time", 0},
    {0},
};

static void print_text(const struct jit_profile *profile, const struct arguments *arguments)
{
    jit_print_summary(profile, input_row_limit(arguments, TEXT_SITES));
    if (profile->events->len == 0) {
        terminal_paragraph(STYLE_DIM, "No LuaJIT ran with its compiler on, or none of its code got hot.");
        return;
    }
    terminal_newline();
    jit_print_traces(profile,
                     arguments_has(arguments, "traces") ? SIZE_MAX : input_row_limit(arguments, TEXT_TRACES));
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    if (!recording_require(input.recording, CONTENT_SCRIPTS, error)) {
        input_close(&input);
        return STATUS_USAGE;
    }
    struct jit_profile *profile = jit_profile_new(input.recording);
    if (arguments_has(arguments, "json")) {
        struct json json = json_to(stdout);
        json_begin_object(&json, NULL);
        caveats_json(&json, &input.recording->problems);
        jit_json_summary(&json, profile, input_row_limit(arguments, TEXT_TRACES));
        json_end_object(&json);
    } else {
        print_text(profile, arguments);
        caveats_print(&input.recording->problems);
    }
    jit_profile_free(profile);
    input_close(&input);
    return STATUS_DONE;
}

const struct command command_jit = {
    .name = "jit",
    .operands = "[RECORDING...]",
    .summary = "List the traces that LuaJIT compiled, and where it gave up",
    .description = "Ranks the places where LuaJIT aborted most traces, and then lists each attempt with its "
                   "number, parent and exit. Needs a recording made with LIBTRACE_RECORD=scripts.",
    .flags = {own_flags, top_flags, json_flags, input_flags},
    .run = run,
};
