#include "decoder/analysis/unmeasured/unmeasured.h"

#include "decoder/analysis/unmeasured/reasons.h"
#include "decoder/analysis/unmeasured/unwind_gaps.h"
#include "decoder/symbols/symbols.h"
#include "recorder/format/coverage_records.h"

enum { MOST_EXAMPLES = 3 };

/* The functions of one module that share a reason. */
struct group {
    const char *reason;
    size_t count, example_count;
    const char *examples[MOST_EXAMPLES];
};

static struct group *group_for(GArray *groups, const char *reason)
{
    guint index = 0;
    while (index < groups->len && strcmp(g_array_index(groups, struct group, index).reason, reason) != 0)
        index++;
    if (index == groups->len)
        g_array_append_vals(groups, &(struct group){.reason = reason}, 1);
    return &g_array_index(groups, struct group, index);
}

/* Go's runtime comes first in its modules, and the user's own package last. */
static bool is_telling(const struct group *group, const char *symbol)
{
    return symbol && (strcmp(group->reason, REASON_GO) != 0 || g_str_has_prefix(symbol, "main."));
}

static GArray *group_by_reason(const struct module_counts *counts, struct symbols *symbols,
                               const struct module_symbols *module)
{
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    for (guint i = 0; i < counts->functions->len; i++) {
        const struct counted_function *function =
            &g_array_index(counts->functions, struct counted_function, i);
        if (!function->not_measured || function->is_split_part)
            continue;
        struct group *group = group_for(groups, function->not_measured);
        group->count++;
        if (group->example_count < MOST_EXAMPLES &&
            is_telling(group, symbol_table_find(module->table, function->address)))
            group->examples[group->example_count++] =
                symbols_short_name(symbols, module_symbols_name(module, function->address));
    }
    return groups;
}

static void append_group(GString *text, const struct group *group)
{
    g_string_append_printf(text, "%s%zu as %s", text->len ? ", " : "", group->count, group->reason);
    for (size_t i = 0; i < group->example_count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : " (", group->examples[i]);
    if (group->example_count)
        g_string_append(text, group->count > group->example_count ? ", ...)" : ")");
}

static void note_functions(const struct module_counts *counts, const GArray *groups,
                           struct problems *problems)
{
    g_autoptr(GString) reasons = g_string_new(NULL), cures = g_string_new(NULL);
    size_t total = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        total += group->count;
        append_group(reasons, group);
        if (!strstr(cures->str, reason_cure(group->reason)))
            g_string_append_printf(cures, " %s", reason_cure(group->reason));
    }
    if (total)
        problems_add_note(problems, "%s: %zu %s not measured: %s.%s", counts->module->path, total,
                          total == 1 ? "function was" : "functions were", reasons->str, cures->str);
}

static void note_unnamed_code(struct module_symbols *module, struct problems *problems)
{
    double share = unwind_gaps_share(module);
    if (share == 0)
        return;
    const char *reason = module_is_go(module) ? REASON_GO : REASON_NO_UNWIND_ENTRY;
    problems_add_note(problems, "%s: about %.0f%% of its code was not measured: %s. %s", module->module->path,
                      100 * share, reason, reason_cure(reason));
}

static void note_module(const struct module_counts *counts, struct symbols *symbols,
                        struct problems *problems)
{
    const char *reason = counts->not_measured;
    if (strcmp(reason, refusal_text(REFUSAL_NO_UNWIND_TABLE)) == 0 &&
        module_is_go(symbols_module(symbols, counts->module, false)))
        reason = REASON_GO;
    problems_add_note(problems, "%s was not measured: %s. %s", counts->module->path, reason,
                      reason_cure(reason));
}

static void explain_module(struct module_counts *counts, struct symbols *symbols, struct problems *problems)
{
    if (counts->not_measured) {
        note_module(counts, symbols, problems);
        return;
    }
    struct module_symbols *module = symbols_module(symbols, counts->module, false);
    unwind_gaps_add_functions(counts, module);
    g_autoptr(GArray) groups = group_by_reason(counts, symbols, module);
    note_functions(counts, groups, problems);
    note_unnamed_code(module, problems);
}

void unmeasured_explain(struct counts *counts, struct symbols *symbols, struct problems *problems)
{
    for (guint i = 0; i < counts->unmatched_globs->len; i++)
        problems_add_note(
            problems,
            "--modules (LIBTRACE_MODULES): '%s' matched no module that was loaded. A glob must match "
            "a whole path or file name: write '*part*' for a part of one. `ldd` lists a program's libraries.",
            (const char *)counts->unmatched_globs->pdata[i]);
    for (guint i = 0; i < counts->modules->len; i++)
        explain_module(counts->modules->pdata[i], symbols, problems);
}
