#include "decoder/analysis/coverage/branch_tally.h"

#include <stdlib.h>

#include "decoder/analysis/coverage/branches/source_conditions.h"
#include "decoder/base/compare.h"
#include "decoder/base/number_map.h"
#include "decoder/base/text.h"

struct branch_tally {
    const char *(*path_of)(const struct file_tally *file);
    GArray *decisions;          /* struct tallied_decision */
    GArray *counts;             /* uint64_t */
    struct number_map in_doubt; /* functions that also ran in a copy whose branches are not known */
    bool has_plain_code, has_optimised_code, lacks_flow;
    GMutex lock;
};

struct branch_tally *branch_tally_new(const char *(*path_of)(const struct file_tally *file))
{
    struct branch_tally *branches = g_new0(struct branch_tally, 1);
    branches->path_of = path_of;
    branches->decisions = g_array_new(FALSE, FALSE, sizeof(struct tallied_decision));
    branches->counts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_mutex_init(&branches->lock);
    return branches;
}

void branch_tally_add(struct branch_tally *branches, struct tallied_decision decision, const uint64_t *counts)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&branches->lock);
    decision.first_count = branches->counts->len;
    g_array_append_vals(branches->counts, counts, decision.outcome_count);
    g_array_append_val(branches->decisions, decision);
}

void branch_tally_add_code(struct branch_tally *branches, uint64_t function, enum branch_code code,
                           bool may_have_run)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&branches->lock);
    branches->has_plain_code |= code == CODE_PLAIN;
    branches->has_optimised_code |= code == CODE_OPTIMISED;
    branches->lacks_flow |= code == CODE_WITHOUT_FLOW;
    if (code != CODE_PLAIN && may_have_run)
        number_map_put(&branches->in_doubt, function, 1);
}

#define COMPARE_FIELD(field) COMPARE((uintptr_t)a->field, (uintptr_t)b->field)

static int compare_decisions(const void *left, const void *right)
{
    const struct tallied_decision *a = left, *b = right;
    return COMPARE_FIELD(file) ?: COMPARE_FIELD(shown_line) ?: COMPARE_FIELD(line) ?: COMPARE_FIELD(column) ?: COMPARE_FIELD(name) ?: COMPARE_FIELD(ordinal) ?: COMPARE_FIELD(outcome_count);
}

static struct source_conditions *read_conditions(struct coverage_profile *profile,
                                                 const struct coverage_file *file)
{
    struct error error;
    enum source_language language = source_language_of(file->path);
    g_autoptr(GPtrArray) lines = language == LANGUAGE_OTHER ? NULL : text_read_lines(file->source, &error);
    profile->branches.lacks_sources |= language != LANGUAGE_OTHER && !lines;
    return lines ? source_conditions_new(lines, language) : NULL;
}

static bool is_authors(const struct branch_tally *branches, const struct source_conditions *conditions,
                       const struct tallied_decision *decision)
{
    unsigned found = source_conditions_at(conditions, decision->line, decision->column);
    /* Each operand of && and || has had a jump of its own by then. */
    bool is_repeat = decision->tests_kept_flag && found & SOURCE_SHORT_CIRCUITS;
    return found & SOURCE_MAY_BRANCH && !is_repeat &&
           !number_map_get(&branches->in_doubt, decision->function);
}

static void place_decisions(const struct branch_tally *branches, struct coverage_profile *profile,
                            const struct coverage_file *file, struct tallied_decision *decisions,
                            size_t count)
{
    struct source_conditions *conditions = read_conditions(profile, file);
    for (struct tallied_decision *decision = decisions; decision < decisions + count; decision++) {
        bool is_at_operand =
            coverage_file_line(file, decision->operand_line) &&
            source_conditions_reach(conditions, decision->line, decision->column, decision->operand_line);
        if (is_authors(branches, conditions, decision))
            decision->shown_line = is_at_operand ? decision->operand_line : decision->line;
    }
    source_conditions_free(conditions);
    qsort(decisions, count, sizeof *decisions, compare_decisions);
}

/* `decisions` are all those of one file. `sums` has room for every count that they have. */
static uint64_t *fill_file(const struct branch_tally *branches, struct coverage_profile *profile,
                           struct tallied_decision *decisions, size_t count, uint64_t *sums)
{
    const struct coverage_file *file = coverage_profile_file(profile, branches->path_of(decisions->file));
    if (file)
        place_decisions(branches, profile, file, decisions, count);
    const struct tallied_decision *previous = NULL;
    for (const struct tallied_decision *decision = decisions; decision < decisions + count; decision++) {
        struct coverage_line *line = (struct coverage_line *)coverage_file_line(file, decision->shown_line);
        if (!line)
            continue;
        if (!previous || compare_decisions(previous, decision) != 0) {
            line->branches = line->branches ?: sums;
            line->branch_count += decision->outcome_count;
            sums += decision->outcome_count;
        }
        for (uint32_t i = 0; i < decision->outcome_count; i++)
            (sums - decision->outcome_count)[i] +=
                g_array_index(branches->counts, uint64_t, decision->first_count + i);
        previous = decision;
    }
    return sums;
}

void branch_tally_finish(struct branch_tally *branches, struct coverage_profile *profile)
{
    struct profile_branches *result = &profile->branches;
    result->are_known =
        branches->has_plain_code && !branches->lacks_flow && profile->tag == COVERAGE_STATEMENTS;
    result->were_not_recorded = branches->lacks_flow;
    result->has_optimised_code = branches->has_optimised_code;
    uint64_t *sums = result->counts = g_new0(uint64_t, branches->counts->len);
    g_array_sort(branches->decisions, compare_decisions);
    struct tallied_decision *decisions = (struct tallied_decision *)branches->decisions->data;
    for (size_t first = 0, end = 0; result->are_known && first < branches->decisions->len; first = end) {
        while (end < branches->decisions->len && decisions[end].file == decisions[first].file)
            end++;
        sums = fill_file(branches, profile, &decisions[first], end - first, sums);
    }
    g_array_unref(branches->decisions);
    g_array_unref(branches->counts);
    number_map_deinit(&branches->in_doubt);
    g_mutex_clear(&branches->lock);
    g_free(branches);
}
