#include <elf.h>
#include <unistd.h>

#include "cpu.h"
#include "decoder/attach/attach.h"
#include "decoder/attach/detach.h"
#include "decoder/attach/worker.h"
#include "decoder/base/terminal.h"
#include "decoder/base/units.h"
#include "decoder/cli/arguments.h"
#include "decoder/cli/attached_run.h"
#include "decoder/cli/commands.h"
#include "decoder/cli/record_settings.h"
#include "decoder/cli/record_warnings.h"
#include "decoder/cli/scan_input.h"
#include "decoder/ptrace/proc_files.h"

enum { WAIT_STEP_US = 20000 };

static const struct flag attach_flags[] = {
    {"duration", FLAG_DURATION, "TIME",
     "Record for this long or until Ctrl-C, then detach and print the report; --record leaks adds a scan", 0},
    {"tree", FLAG_SWITCH, NULL, "Also attach to the children that it has already, and to theirs", 0},
    {0},
};

struct attach_job {
    const struct arguments *arguments;
    struct attach_order order;
    bool has_duration;
    uint64_t duration_ns;
    pid_t command;
};

static bool read_pid(const struct arguments *arguments, pid_t *pid, struct error *error)
{
    uint64_t number;
    if (arguments->operand_count != 1)
        return error_set(error, "name one process by its id, such as: libtrace attach 1234%s",
                         arguments->operand_count ? "; --tree takes its children too" : "");
    if (!g_ascii_string_to_unsigned(arguments->operands[0], 10, 1, INT_MAX, &number, NULL))
        return error_set(error, "'%s' is not a process's id; pgrep finds one by name",
                         arguments->operands[0]);
    *pid = (pid_t)number;
    return true;
}

static bool check_kinds(const struct settings *settings, struct error *error)
{
    if (settings->recorded & RECORDED_COVERAGE)
        return error_set(error,
                         "coverage needs code that is rewritten before it runs: use `libtrace record`, "
                         "or --record hits to see which lines run");
    if (!CPU_HAS_COPIES && settings->recorded & RECORDED_CALLS)
        return error_set(error, "attach cannot record calls on " CPU_NAME
                                ": use --record hits to see which lines run");
    if (settings->recorded & RECORDED_CALLS && !settings->text[SETTING_FUNCTIONS])
        return error_set(error,
                         "attach records the calls of chosen functions only: name them with --functions, "
                         "or give it '*'");
    if (settings->recorded & RECORDED_CALLS && settings->recorded & RECORDED_HITS)
        return error_set(error, "attach cannot record calls and hits together: attach once for each");
    return !settings->text[SETTING_PROJECT] ||
           error_set(
               error,
               "--project counts the code that never ran, which takes a whole run: use `libtrace record`");
}

static void announce(const struct attach_job *job, const struct attach_outcome *outcome)
{
    g_autofree char *directory = record_quote_directory(job->order.settings.text[SETTING_DIR]);
    g_autofree char *text = g_strdup_printf("recording %u process%s to %s; the longest pause was %s",
                                            outcome->count, outcome->count == 1 ? "" : "es", directory,
                                            units_duration((double)outcome->longest_pause_us * 1000).text);
    if (!job->has_duration) {
        terminal_line(STYLE_PLAIN, "%s", text);
        terminal_line(STYLE_DIM, "next: libtrace top %s; libtrace control %s detach", directory, directory);
    } else if (isatty(STDERR_FILENO)) {
        terminal_complain("%s", text);
    }
}

/* A server's first process often only watches its workers. */
static unsigned count_children(const struct attach_job *job)
{
    g_autoptr(GArray) pids = proc_processes();
    unsigned count = 0;
    for (unsigned index = 0; index < pids->len; index++) {
        pid_t pid = g_array_index(pids, pid_t, index);
        count += pid != job->command && proc_status_number(pid, "PPid", 0) == job->order.pid &&
                 !proc_has_ended(pid);
    }
    return count;
}

static int print_report(const char *directory, bool has_scans, struct error *error)
{
    const struct command *report = commands_find("report", error);
    struct arguments arguments;
    const char *const words[] = {"--scan", "--", directory, NULL};
    int status = arguments_parse(&arguments, report, words + !has_scans, error)
                     ? report->run(&arguments, error)
                     : STATUS_USAGE;
    arguments_deinit(&arguments);
    return status;
}

static bool ends_with_scan(const struct attach_job *job)
{
    return job->has_duration && job->order.settings.recorded & RECORDED_LEAKS;
}

/* A scan is not stored, so the worker that has made it also prints the report. */
static bool finish(const struct attach_job *job, const char *directory, struct error *error)
{
    bool reports = ends_with_scan(job) && getppid() == job->command;
    if (reports)
        scan_input_prepare(directory);
    unsigned count;
    return (attached_run_detach(directory, 0, job->arguments, &count, error) ||
            !detach_has_running_process(directory)) &&
           (!reports || print_report(directory, true, error) == STATUS_DONE);
}

/* The worker waits and detaches, so that recording ends even if the command is killed. */
static bool attach_and_wait(void *context, struct error *error)
{
    const struct attach_job *job = context;
    struct attach_outcome outcome;
    unsigned left_out = job->order.takes_tree ? 0 : count_children(job);
    if (!attach_start(&job->order, &outcome, error))
        return false;
    announce(job, &outcome);
    if (left_out)
        terminal_complain("process %d has %u %s not recorded; to take in a server's workers, add --tree",
                          job->order.pid, left_out,
                          left_out == 1 ? "child, which is" : "children, which are");
    if (!job->has_duration)
        return true;
    const char *directory = job->order.settings.text[SETTING_DIR];
    int64_t end = g_get_monotonic_time() + (int64_t)(job->duration_ns / 1000), left;
    while ((left = end - g_get_monotonic_time()) > 0 && !worker_is_abandoned() &&
           (!proc_has_ended(job->order.pid) || detach_has_running_process(directory)))
        g_usleep((unsigned long)MIN(left, WAIT_STEP_US));
    return finish(job, directory, error);
}

/* The path that it was run by, as `record` has it: redis-server is a link to redis-check-rdb. */
static char *program_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", pid), *bytes = NULL;
    size_t size = 0;
    char name[PATH_MAX] = "";
    g_file_get_contents(path, &bytes, &size, NULL);
    const Elf64_auxv_t *entries = (const Elf64_auxv_t *)bytes;
    for (size_t index = 0; index < size / sizeof *entries; index++)
        if (entries[index].a_type == AT_EXECFN)
            proc_read_some(pid, entries[index].a_un.a_val, name, sizeof name - 1);
    return g_strdup(name[0] ? name : "program");
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct attach_job job = {.arguments = arguments,
                             .order.takes_tree = arguments_has(arguments, "tree"),
                             .has_duration = arguments_has(arguments, "duration"),
                             .duration_ns = arguments_number(arguments, "duration", 0),
                             .command = getpid()};
    struct settings *settings = &job.order.settings;
    g_autofree char *library = NULL;
    if (!read_pid(arguments, &job.order.pid, error) || !record_settings_read(arguments, settings, error) ||
        !check_kinds(settings, error) || !(library = record_find_library(error)))
        return STATUS_USAGE;
    record_warn(settings, NULL);
    job.order.library = library;
    g_autofree char *program = program_of(job.order.pid);
    g_autofree char *directory = record_settings_directory(settings, program, job.order.pid);
    settings->text[SETTING_DIR] = directory;
    if (!worker_run(attach_and_wait, &job, job.has_duration, error))
        return STATUS_USAGE;
    return job.has_duration && !ends_with_scan(&job) ? print_report(directory, false, error) : STATUS_DONE;
}

const struct command command_attach = {
    .name = "attach",
    .operands = "PID",
    .summary = "Start recording a process that is already running",
    .description =
        "Loads libtrace.so into the process, and returns once recording has begun. Children that it "
        "starts from then on are recorded too. libtrace control DIR detach takes the hooks out again. "
        "It can record any kind but coverage; hits tells which lines run.",
    .flags = {attach_flags, setting_flags},
    .refused_flag = "project",
    .run = run,
};
