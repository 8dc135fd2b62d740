#include "decoder/analysis/diff/comparison_build.h"
#include "decoder/analysis/limit.h"
#include "decoder/base/terminal.h"
#include "decoder/cli/coverage_flags.h"
#include "decoder/cli/gate.h"
#include "decoder/cli/profiles_input.h"
#include "decoder/report/caveats.h"
#include "decoder/report/diff/comparison_report.h"

enum { TEXT_ROWS = 15, FIELD_LIMIT = COMPARISON_KIND_COUNT * COMPARISON_MAX_FIELDS };

static const struct flag own_flags[] = {
    {"kind", FLAG_CHOICE, COMPARISON_KIND_WORDS, "Compare only this (default: all that both recordings have)",
     0},
    {"by", FLAG_CHOICE, "line|function", "What a row of the heap is (default: line)", 0},
    {"sort", FLAG_TEXT, "FIELD", "Rank by the change in this field, such as allocations or calls", 0},
    {"fail-if", FLAG_LIST, "CONDITION", "Exit with status 1 if a total changed so: live_bytes>1M, calls>10%",
     0},
    {0},
};

static const enum recording_content contents[] = {CONTENT_HEAP, CONTENT_CALLS, CONTENT_COVERAGE};

struct side {
    struct input input;
    struct profiles profiles;
};

struct kind_field {
    enum comparison_kind kind;
    size_t field;
};

struct diff {
    const struct arguments *arguments;
    const char *field_names[FIELD_LIMIT + 1];
    struct kind_field fields[FIELD_LIMIT];
    const struct kind_field *sort;
    GArray *limits;    /* struct limit */
    unsigned required; /* enum recording_content */
    struct side old, new;
    struct comparison *comparisons[COMPARISON_KIND_COUNT];
};

static void list_fields(struct diff *diff)
{
    size_t count = 0;
    for (unsigned kind = 0; kind < COMPARISON_KIND_COUNT; kind++) {
        for (size_t field = 0; field < comparison_types[kind].field_count; field++) {
            diff->field_names[count] = comparison_types[kind].fields[field].name;
            diff->fields[count++] = (struct kind_field){kind, field};
        }
    }
}

/* The words of `heap --sort` and `calls --sort` are these names without their units. */
static bool read_sort(struct diff *diff, const char *word, struct error *error)
{
    g_autofree char *bytes = g_strconcat(word, "_bytes", NULL), *time = g_strconcat(word, "_ns", NULL);
    for (size_t i = 0; diff->field_names[i]; i++) {
        if (g_strv_contains((const char *const[]){word, bytes, time, NULL}, diff->field_names[i]))
            diff->sort = &diff->fields[i];
    }
    g_autofree char *names = g_strjoinv(", ", (char **)diff->field_names);
    return diff->sort || error_set(error, "--sort %s: the fields are %s", word, names);
}

static unsigned content_of(struct kind_field limited)
{
    bool needs_scan = limited.kind == COMPARE_HEAP && limited.field >= COMPARISON_FIRST_SCAN_FIELD;
    return contents[limited.kind] | (needs_scan ? CONTENT_LEAKS : 0);
}

static bool read_flags(struct diff *diff, struct error *error)
{
    const struct arguments *arguments = diff->arguments;
    if (arguments->operand_count != 2)
        return error_set(error, "name two recordings: libtrace diff OLD NEW");
    list_fields(diff);
    if (arguments_has(arguments, "kind"))
        diff->required = contents[arguments_number(arguments, "kind", 0)];
    for (const char *const *text = arguments_list(arguments, "fail-if"); *text; text++) {
        struct limit limit;
        if (!limit_parse(&limit, *text, diff->field_names, error))
            return false;
        diff->required |= content_of(diff->fields[limit.field]);
        g_array_append_val(diff->limits, limit);
    }
    return !arguments_has(arguments, "sort") || read_sort(diff, arguments_text(arguments, "sort", ""), error);
}

static bool choose_kinds(const struct diff *diff, unsigned *wanted, struct error *error)
{
    const struct recording *old = diff->old.input.recording, *new = diff->new.input.recording;
    *wanted = 0;
    for (unsigned kind = 0; kind < COMPARISON_KIND_COUNT; kind++) {
        if (diff->required & contents[kind] && (!recording_require(old, contents[kind], error) ||
                                                !recording_require(new, contents[kind], error)))
            return false;
        *wanted |= old->contents & new->contents &contents[kind];
    }
    if (diff->required & CONTENT_LEAKS &&
        (!recording_require(old, CONTENT_LEAKS, error) || !recording_require(new, CONTENT_LEAKS, error)))
        return false;
    if (arguments_has(diff->arguments, "kind"))
        *wanted = diff->required;
    return *wanted ||
           error_set(error, "%s and %s recorded nothing of one kind; give both the same LIBTRACE_RECORD",
                     old->name, new->name);
}

static bool analyse(struct side *side, const struct diff *diff, unsigned wanted, struct error *error)
{
    const struct arguments *arguments = diff->arguments;
    struct profile_options options = {.wanted = wanted};
    if (diff->old.input.recording->contents & diff->new.input.recording->contents &CONTENT_LEAKS)
        options.heap.scans = diff->required & CONTENT_LEAKS ? SCANS_REQUIRED : SCANS_WANTED;
    if (!coverage_flags_read(arguments, &options.coverage, error) ||
        !profiles_init(&side->profiles, &side->input, arguments, &options, error))
        return false;
    heap_results_group(&side->profiles.heap, arguments_number(arguments, "by", HEAP_BY_LINE));
    if (side->profiles.heap.profile && side->profiles.heap.profile->sample_interval)
        problems_add_note(
            &side->input.recording->problems,
            "The heap was sampled, so small changes may be chance, and temporaries are not counted.");
    return true;
}

static bool check_temporaries(const struct diff *diff, struct error *error)
{
    for (size_t i = 0; i < diff->limits->len; i++) {
        if (strcmp(diff->field_names[g_array_index(diff->limits, struct limit, i).field], "temporary") == 0 &&
            !(heap_profile_has_temporaries(diff->old.profiles.heap.profile) &&
              heap_profile_has_temporaries(diff->new.profiles.heap.profile)))
            return error_set(error, "--fail-if temporary needs recordings made without LIBTRACE_SAMPLE");
    }
    return true;
}

static bool can_sort(const struct diff *diff)
{
    const struct comparison *comparison = diff->sort ? diff->comparisons[diff->sort->kind] : NULL;
    return comparison && diff->sort->field < comparison->field_count;
}

static bool compare(struct diff *diff, struct error *error)
{
    const struct arguments *arguments = diff->arguments;
    struct side *old = &diff->old, *new = &diff->new;
    unsigned wanted;
    if (!input_open_paths(&old->input, &arguments->operands[0], 1, arguments, error) ||
        !input_open_paths(&new->input, &arguments->operands[1], 1, arguments, error) ||
        !choose_kinds(diff, &wanted, error) || !analyse(old, diff, wanted, error) ||
        !analyse(new, diff, wanted, error) || !check_temporaries(diff, error))
        return false;
    if (wanted & CONTENT_HEAP)
        diff->comparisons[COMPARE_HEAP] = compare_heap(old->profiles.heap.rows, new->profiles.heap.rows);
    if (wanted & CONTENT_CALLS)
        diff->comparisons[COMPARE_CALLS] = compare_calls(old->profiles.calls, new->profiles.calls);
    if (wanted & CONTENT_COVERAGE)
        diff->comparisons[COMPARE_COVERAGE] =
            compare_coverage(old->profiles.coverage, new->profiles.coverage);
    if (wanted & CONTENT_COVERAGE) {
        coverage_note_optimised(old->profiles.coverage, &old->input.recording->problems);
        coverage_note_optimised(new->profiles.coverage, &new->input.recording->problems);
    }
    if (can_sort(diff))
        comparison_sort(diff->comparisons[diff->sort->kind], diff->sort->field);
    return true;
}

/* A note that both have is given once; anything else says whose it is. */
static void gather_problems(struct problems *all, const struct recording *own, const struct recording *other)
{
    for (size_t i = 0; i < own->problems.texts->len; i++) {
        const char *text = own->problems.texts->pdata[i];
        if (i < own->problems.loss_count)
            problems_add_loss(all, "%s: %s", own->name, text);
        else if (g_hash_table_contains(other->problems.seen, text))
            problems_add_note(all, "%s", text);
        else
            problems_add_note(all, "%s: %s", own->name, text);
    }
    all->left_out += own->problems.left_out;
}

/* What the two were asked to record can differ as much as the programs do. */
static void note_unlike_recordings(const struct diff *diff, struct problems *problems)
{
    const struct recording *old = diff->old.input.recording, *new = diff->new.input.recording;
    unsigned unlike = old->contents ^ new->contents;
    if (unlike & CONTENT_LIBCALLS && diff->comparisons[COMPARE_CALLS])
        problems_add_note(problems,
                          "only %s recorded libcalls: in the other, their time is their callers' self time",
                          (old->contents & CONTENT_LIBCALLS ? old : new)->name);
    if (unlike & CONTENT_SCRIPTS && diff->comparisons[COMPARE_HEAP])
        problems_add_note(problems,
                          "only %s recorded scripts: the other has no lines of scripts, nor an interpreter's "
                          "pooled objects",
                          (old->contents & CONTENT_SCRIPTS ? old : new)->name);
    if (diff->sort && !can_sort(diff))
        problems_add_note(problems,
                          "--sort %s has no effect, as that is not compared here: both recordings need it",
                          arguments_text(diff->arguments, "sort", ""));
}

static void show(const struct diff *diff)
{
    struct problems problems;
    problems_init(&problems);
    note_unlike_recordings(diff, &problems);
    gather_problems(&problems, diff->old.input.recording, diff->new.input.recording);
    gather_problems(&problems, diff->new.input.recording, diff->old.input.recording);

    size_t limit = input_row_limit(diff->arguments, TEXT_ROWS);
    bool as_json = arguments_has(diff->arguments, "json");
    struct json json = json_to(stdout);
    if (as_json) {
        json_begin_object(&json, NULL);
        caveats_json(&json, &problems);
    } else {
        terminal_line(STYLE_HEADING, "From %s to %s", diff->old.input.recording->name,
                      diff->new.input.recording->name);
    }
    for (unsigned kind = 0; kind < COMPARISON_KIND_COUNT; kind++) {
        if (diff->comparisons[kind] && as_json) {
            comparison_json(&json, diff->comparisons[kind], limit);
        } else if (diff->comparisons[kind]) {
            terminal_newline();
            comparison_print(diff->comparisons[kind], limit);
        }
    }
    if (as_json)
        json_end_object(&json);
    else
        caveats_print(&problems);
    problems_deinit(&problems);
}

static int check_limits(const struct diff *diff, struct error *error)
{
    unsigned checked = 0;
    int status = STATUS_DONE;
    for (size_t i = 0; i < diff->limits->len; i++) {
        const struct limit *limit = &g_array_index(diff->limits, struct limit, i);
        struct kind_field limited = diff->fields[limit->field];
        checked |= content_of(limited);
        const struct comparison_field *field = &comparison_types[limited.kind].fields[limited.field];
        struct comparison_row totals = comparison_totals(diff->comparisons[limited.kind]);
        if (limited.field >= diff->comparisons[limited.kind]->field_count) {
            terminal_complain("%s: both recordings need %s says why one has none",
                              arguments_list(diff->arguments, "fail-if")[i],
                              limited.kind == COMPARE_HEAP ? "a scan; `libtrace leaks`"
                                                           : "branches; `libtrace coverage`");
            status = STATUS_CHECK_FAILED;
            continue;
        }
        double change = comparison_change(&totals, limited.field);
        bool is_relative = limit->is_percent && field->unit != UNIT_PERCENT && change != 0;
        if (!limit_is_passed(limit, is_relative ? 100 * change / totals.old->values[limited.field] : change))
            continue;
        terminal_complain("%s: %s changed by %s", arguments_list(diff->arguments, "fail-if")[i], field->name,
                          comparison_change_text(field, change).text);
        status = STATUS_CHECK_FAILED;
    }
    bool is_trusted = gate_trusts(diff->old.input.recording, checked, diff->arguments, error) &&
                      gate_trusts(diff->new.input.recording, checked, diff->arguments, error);
    return is_trusted ? status : STATUS_CHECK_FAILED;
}

static void side_deinit(struct side *side)
{
    profiles_deinit(&side->profiles);
    input_close(&side->input);
}

static int run(const struct arguments *arguments, struct error *error)
{
    g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(struct limit));
    struct diff diff = {.arguments = arguments, .limits = limits};
    int status = STATUS_USAGE;
    if (read_flags(&diff, error) && compare(&diff, error)) {
        show(&diff);
        status = check_limits(&diff, error);
    }
    for (unsigned kind = 0; kind < COMPARISON_KIND_COUNT; kind++)
        comparison_free(diff.comparisons[kind]);
    side_deinit(&diff.old);
    side_deinit(&diff.new);
    return status;
}

const struct command command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what changed between two recordings",
    .description =
        "Compares the heap, calls and coverage, with the largest change first. Places are matched by "
        "function and file, so lines may move between builds. Pack OLD before rebuilding over its "
        "binary, or give that binary with --symbols.",
    .flags = {own_flags, gate_flags, heap_flags, heap_fold_flags, coverage_flags, top_flags, json_flags,
              input_flags},
    .run = run,
};
