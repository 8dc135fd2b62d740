#include <string.h>

#include "decoder/attach/detach.h"
#include "decoder/attach/worker.h"
#include "decoder/base/terminal.h"
#include "decoder/base/text.h"
#include "decoder/cli/attached_run.h"
#include "decoder/control/control.h"

enum { SNAPSHOT = ACTION_DETACH + 1 };

static const char *const actions[] = {
    [ACTION_STOP] = "stop",     [ACTION_START] = "start", [ACTION_RESET] = "reset",
    [ACTION_DETACH] = "detach", [SNAPSHOT] = "snapshot",  NULL};
static const char *const outcomes[] = {[ACTION_STOP] = "stopped",
                                       [ACTION_START] = "started",
                                       [ACTION_RESET] = "reset",
                                       [ACTION_DETACH] = "detached",
                                       [SNAPSHOT] = "copied"};

static const struct flag control_flags[] = {
    {"pid", FLAG_NUMBER, "N", "Only this process of the tree", 0},
    {0},
};

static bool parse_action(const struct arguments *arguments, size_t *action, struct error *error)
{
    if (arguments->operand_count < 2)
        return error_set(error,
                         "control needs a recording and one of: stop, start, reset, detach, snapshot OUT");
    const char *typed = arguments->operands[1];
    for (*action = 0; actions[*action] && strcmp(actions[*action], typed) != 0;)
        ++*action;
    const char *nearest = text_nearest(typed, actions);
    if (!actions[*action] && nearest)
        return error_set(error, "unknown action '%s'; did you mean '%s'?", typed, nearest);
    if (!actions[*action])
        return error_set(error, "unknown action '%s'; use control DIR stop|start|reset|detach|snapshot OUT",
                         typed);
    size_t wanted = *action == SNAPSHOT ? 3 : 2;
    if (arguments->operand_count < wanted)
        return error_set(error, "snapshot needs the directory to write");
    return arguments->operand_count == wanted ||
           error_set(error, "unexpected '%s'", arguments->operands[wanted]);
}

static void announce(size_t action, unsigned count)
{
    terminal_line(STYLE_PLAIN, "%s %u process%s", outcomes[action], count, count == 1 ? "" : "es");
}

struct detach_job {
    const struct arguments *arguments;
    uint32_t pid;
};

static bool detach_attached(void *context, struct error *error)
{
    const struct detach_job *job = context;
    unsigned count;
    if (!attached_run_detach(job->arguments->operands[0], job->pid, job->arguments, &count, error))
        return false;
    announce(ACTION_DETACH, count);
    return true;
}

static int run(const struct arguments *arguments, struct error *error)
{
    size_t action = 0;
    if (!parse_action(arguments, &action, error))
        return STATUS_USAGE;
    const char *const *operands = arguments->operands;
    uint32_t pid = (uint32_t)MIN(arguments_number(arguments, "pid", 0), UINT32_MAX);
    if (action == ACTION_DETACH && detach_is_needed(operands[0]))
        return worker_run(detach_attached, &(struct detach_job){arguments, pid}, false, error) ? STATUS_DONE
                                                                                               : STATUS_USAGE;
    unsigned count;
    enum snapshot_outcome outcome = SNAPSHOT_INTACT;
    if (action == SNAPSHOT)
        outcome = control_write_snapshot(operands[0], pid, operands[2], &count, error);
    else if (!control_act(operands[0], pid, (enum control_action)action, &count, error))
        return STATUS_USAGE;
    if (outcome != SNAPSHOT_INTACT)
        return outcome == SNAPSHOT_DAMAGED ? STATUS_CHECK_FAILED : STATUS_USAGE;
    announce(action, count);
    return STATUS_DONE;
}

const struct command command_control = {
    .name = "control",
    .operands = "DIR stop|start|reset|detach|snapshot OUT",
    .summary = "Stop, start, reset, detach or copy a running recording",
    .description =
        "Acts on every process of the tree, with no signal and no thread in the target, and returns when "
        "that has taken effect. While stopped, nothing new is counted, but frees still are. reset zeroes "
        "the counts. detach ends recording for good. snapshot writes an independent recording of the "
        "state so far into the new directory OUT.",
    .flags = {control_flags},
    .run = run,
};
