#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/cli/input.h"
#include "decoder/report/info_report.h"

enum { TEXT_ROWS = 40 };

/* Replays the heap only where something runs, whose share is to be shown. */
static struct running_processes *find_running(const struct input *input, struct error *error)
{
    struct running_processes *running = running_processes_find(input->recording, false);
    if (!running || !(input->recording->contents & CONTENT_HEAP))
        return running;
    const struct heap_options options = {.survey = HEAP_SURVEY_PROCESSES};
    struct heap_profile *profile = heap_profile_build(input->recording, input->symbols, &options, error);
    if (!profile)
        return running;
    running_processes_free(running);
    running = g_steal_pointer(&profile->running);
    heap_profile_free(profile);
    return running;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct input input;
    if (!input_open(&input, arguments, error))
        return STATUS_USAGE;
    struct running_processes *running = find_running(&input, error);
    struct inventory inventory;
    inventory_take(&inventory, input.recording);
    size_t limit = input_row_limit(arguments, TEXT_ROWS);
    if (arguments_has(arguments, "json"))
        info_print_json(&inventory, running, limit);
    else
        info_print(&inventory, running, limit);
    inventory_deinit(&inventory);
    running_processes_free(running);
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
