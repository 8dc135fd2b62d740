#include "decoder/analysis/coverage/branch_totals.h"
#include "decoder/analysis/coverage/changed_lines.h"
#include "decoder/analysis/coverage/coverage_profile_build.h"
#include "decoder/base/units.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/gate.h"
#include "decoder/cli/input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/coverage/coverage_report.h"
#include "decoder/report/coverage/who_ran_report.h"

enum { TEXT_ROWS = 40 };
enum grouping { BY_FILE, BY_FUNCTION, BY_FOLDER };

static const struct flag own_flags[] = {
    {"by", FLAG_CHOICE, "file|function|folder", "What a row is (default: file)", 0},
    {"changed", FLAG_TEXT, "REV", "Only the lines that have changed since this git revision", 0},
    {"who-ran", FLAG_TEXT, "FILE:LINE", "List the processes that ran this line", 0},
    {"listing", FLAG_SWITCH, NULL, "Print each source with its counts", 0},
    {"fail-under", FLAG_TEXT, "PERCENT", "Exit with status 1 if a smaller share of the lines ran", 0},
    {"fail-under-branches", FLAG_TEXT, "PERCENT",
     "Exit with status 1 if a smaller share of the branches was taken", 0},
    {0},
};

static bool read_least_percent(const struct arguments *arguments, const char *flag, double *percent,
                               struct error *error)
{
    const char *text = arguments_text(arguments, flag, "0");
    char *end;
    *percent = g_ascii_strtod(text, &end);
    if (end == text || end[*end == '%'] || !(*percent >= 0 && *percent <= 100))
        return error_set(error, "--%s %s: give a percentage from 0 to 100", flag, text);
    return true;
}

static void show(const struct coverage_profile *profile, struct problems *problems,
                 const struct arguments *arguments)
{
    size_t limit = input_row_limit(arguments, TEXT_ROWS);
    bool by_function = arguments_number(arguments, "by", BY_FILE) == BY_FUNCTION;
    if (arguments_has(arguments, "json")) {
        struct json json = json_to(stdout);
        json_begin_object(&json, NULL);
        caveats_json(&json, problems);
        coverage_json_summary(&json, profile, limit);
        if (by_function)
            coverage_json_function_rows(&json, profile, limit);
        json_end_object(&json);
        return;
    }
    if (arguments_has(arguments, "listing"))
        coverage_print_listing(profile, problems);
    else if (by_function)
        coverage_print_functions(profile, limit);
    else if (arguments_number(arguments, "by", BY_FILE) == BY_FOLDER)
        coverage_print_folders(profile, limit);
    else
        coverage_print_summary(profile, limit);
    caveats_print(problems);
}

static bool show_who_ran(const struct coverage_profile *profile, const struct input *input,
                         const struct coverage_options *options, const struct arguments *arguments,
                         struct error *error)
{
    struct who_ran answer;
    if (!who_ran_init(&answer, arguments_text(arguments, "who-ran", NULL), profile, input->recording,
                      input->symbols, options, error))
        return false;
    size_t limit = input_row_limit(arguments, TEXT_ROWS);
    if (arguments_has(arguments, "json")) {
        struct json json = json_to(stdout);
        json_begin_object(&json, NULL);
        caveats_json(&json, &input->recording->problems);
        who_ran_json(&json, &answer, limit);
        json_end_object(&json);
    } else {
        who_ran_print(&answer, limit);
        caveats_print(&input->recording->problems);
    }
    who_ran_deinit(&answer);
    return true;
}

/* Prints what was asked for, and returns the profile that gates judge. NULL after a failure. */
static struct coverage_profile *report(const struct input *input, const struct coverage_options *options,
                                       const struct arguments *arguments, struct error *error)
{
    struct problems *problems = &input->recording->problems;
    if (!recording_require(input->recording, CONTENT_COVERAGE, error))
        return NULL;
    struct coverage_profile *profile = coverage_profile_build(input->recording, input->symbols, options);
    const char *revision = arguments_text(arguments, "changed", NULL);
    bool is_about_a_line = arguments_has(arguments, "who-ran");
    if ((is_about_a_line && !show_who_ran(profile, input, options, arguments, error)) ||
        (revision && !changed_lines_keep(profile, options, revision, problems, error)))
        g_clear_pointer(&profile, coverage_profile_free);
    else if (!is_about_a_line)
        show(profile, problems, arguments);
    return profile;
}

static int check(const struct coverage_profile *profile, double least_percent, struct error *error)
{
    if (coverage_percent(profile) >= least_percent)
        return STATUS_DONE;
    bool by_lines = profile->lines > 0 || profile->functions == 0;
    error_set(error, "%s of %s %s ran, which is under %g%%",
              units_count(by_lines ? profile->lines_run : profile->functions_run).text,
              units_count(by_lines ? profile->lines : profile->functions).text,
              by_lines ? "lines" : "functions", least_percent);
    return STATUS_CHECK_FAILED;
}

static bool has_enough_branches(const struct coverage_profile *profile, double least_percent,
                                struct error *error)
{
    struct branch_total total = branch_total_of_profile(profile);
    if (!profile->branches.are_known)
        return error_set(
            error, "--fail-under-branches has nothing to judge. %s",
            branch_caveat(profile)
                ?: "Branches are counted for the statements of native code that was built with -g, and "
                   "that a process loaded.");
    return 100.0 * total.taken >= least_percent * total.all ||
           error_set(error, "%s of %s branches were taken, which is under %g%%",
                     units_count(total.taken).text, units_count(total.all).text, least_percent);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct coverage_options options;
    struct input input;
    double least_percent, least_branches;
    if (!coverage_flags_read(arguments, &options, error) ||
        !read_least_percent(arguments, "fail-under", &least_percent, error) ||
        !read_least_percent(arguments, "fail-under-branches", &least_branches, error) ||
        !input_open(&input, arguments, error))
        return STATUS_USAGE;

    int status = STATUS_USAGE;
    struct coverage_profile *profile = report(&input, &options, arguments, error);
    if (profile) {
        status = check(profile, least_percent, error);
        bool gates_branches = arguments_has(arguments, "fail-under-branches");
        if (status == STATUS_DONE && gates_branches && !has_enough_branches(profile, least_branches, error))
            status = STATUS_CHECK_FAILED;
        if ((arguments_has(arguments, "fail-under") || gates_branches) &&
            !gate_trusts(input.recording, CONTENT_COVERAGE, arguments, error))
            status = STATUS_CHECK_FAILED;
        coverage_profile_free(profile);
    }
    input_close(&input);
    return status;
}

const struct command command_coverage = {
    .name = "coverage",
    .operands = "[RECORDING...]",
    .summary = "Show which lines and functions ran, and how often",
    .description =
        "Shows the files or functions with most lines that never ran first. Several recordings add up. "
        "Code that could not be measured is listed apart, and never counts as not run.",
    .flags = {own_flags, gate_flags, coverage_flags, top_flags, json_flags, input_flags},
    .run = run,
};
