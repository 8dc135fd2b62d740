#include "decoder/report/calls/slowest_words.h"

#include "decoder/analysis/calls/call_settings_notes.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/wait_words.h"

void slowest_append_function(GString *text, const struct call_slowest *slowest,
                             const struct slowest_function *function)
{
    double calls = (double)call_profile_function(slowest->profile, function->function)->figures.calls;
    calls_append_function(text, slowest->profile->symbols, slowest_frame(slowest, function->function));
    g_string_append_printf(text, ": %s call%s", units_count(calls).text, units_plural(calls));
    if (function->median == MEDIAN_NONE)
        g_string_append(text, ", with no median to compare them with.");
    else
        g_string_append_printf(text, ", median %s%s; %s took over %s.",
                               function->median == MEDIAN_SHORT ? "under " : "",
                               units_duration((double)function->median_ns).text,
                               function->slow_calls ? units_count((double)function->slow_calls).text : "none",
                               units_duration((double)function->median_ns * SLOW_FACTOR).text);
}

void slowest_append_call(GString *text, const struct call_slowest *slowest, const struct call_part *part)
{
    g_string_append(text, slowest_name(slowest, part->function));
    call_values_append_arguments(part->values, slowest->profile->symbols, text);
    call_values_append_result(part->values, slowest->profile->symbols, text);
}

/* A lock's site is known even in a function that was not measured. */
static void append_place(GString *text, const struct call_slowest *slowest, const struct call_cause *cause,
                         bool with_line)
{
    struct symbols *symbols = slowest->profile->symbols;
    const struct frame *site = wait_lock_site(&cause->wait, symbols);
    bool is_own = call_functions_get(&slowest->numbered, cause->function)->is_own;
    bool has_caller = cause->caller != CALL_NO_FUNCTION;
    const struct frame *own =
        site ? site : slowest_frame(slowest, is_own || !has_caller ? cause->function : cause->caller);
    if (cause->wait.lock || cause->kind == CAUSE_NOT_KEPT || !has_caller)
        g_string_append(text, symbols_short_name(symbols, own->function));
    else
        g_string_append_printf(text, "%s > %s", slowest_name(slowest, cause->caller),
                               slowest_name(slowest, cause->function));
    if (with_line && own->file && own->line)
        g_string_append_printf(text, " (%s:%u)", text_base_name(own->file), own->line);
}

void slowest_append_cause(GString *text, const struct call_slowest *slowest, const struct call_cause *cause,
                          bool with_line)
{
    static const char *const kinds[] = {
        [CAUSE_CALLEES] = "work", [CAUSE_OWN_TIME] = "own time", [CAUSE_NOT_KEPT] = "unknown,"};
    if (cause->kind == CAUSE_WAIT)
        wait_append_state(text, &cause->wait, slowest->profile->symbols);
    else
        g_string_append(text, kinds[cause->kind]);
    bool is_placed = cause->wait.lock && !cause->wait.variable; /* its name says where it is taken */
    if (!wait_is_imposed(cause->wait.kind) && !is_placed)
        append_place(g_string_append(text, " in "), slowest, cause, with_line);
}

static void append_way(GString *text, const struct call_slowest *slowest, const struct cause_group *group)
{
    const struct call_cause *cause = &group->slowest->cause;
    if (cause->way_count == 0 || wait_is_imposed(cause->wait.kind))
        return;
    if (slow_call_whole(group->slowest)->median.calls && !slowest_has_only_long_calls(slowest) &&
        !group->is_unexplained && call_functions_get(&slowest->numbered, cause->way[0])->is_own) {
        g_string_append_printf(text, "; the median call has no %s", slowest_name(slowest, cause->way[0]));
        return;
    }
    for (size_t index = 0; index < cause->way_count && cause->way[index] != cause->caller &&
                           cause->way[index] != cause->function;
         index++)
        g_string_append_printf(text, "%s %s", index ? " >" : "; by way of",
                               slowest_name(slowest, cause->way[index]));
}

static void append_callees(GString *text, const struct call_slowest *slowest, const struct call_cause *cause)
{
    double calls = (double)cause->callee_figures.calls;
    g_string_append_printf(text, "; %s in %s %scall%s of %s",
                           units_duration((double)cause->callee_figures.total_ns).text,
                           units_count(calls).text, slowest_has_only_long_calls(slowest) ? "long " : "",
                           units_plural(calls), slowest_name(slowest, cause->callee));
    if (cause->median.calls)
        g_string_append_printf(text, " (median call: %s)",
                               units_count((double)cause->callee_median.calls).text);
}

static void append_own_time(GString *text, const struct call_slowest *slowest,
                            const struct cause_group *group)
{
    if (slowest_has_only_long_calls(slowest))
        g_string_append(text, "; short callees included");
    if (call_settings_leave_out_functions(slowest->profile->recording))
        g_string_append(text, "; callees outside --functions included");
    if (group->import)
        g_string_append_printf(text, "; its code calls %s, and may have waited there", group->import);
    else if (slowest->has_library_calls)
        g_string_append(text, "; no wait seen there");
    else if (group->is_unexplained && !call_settings_leave_out_functions(slowest->profile->recording))
        g_string_append(text, "; it is usually quick, so the thread may have been preempted");
}

char *slowest_evidence(const struct call_slowest *slowest, const struct cause_group *group)
{
    const struct call_cause *cause = &group->slowest->cause;
    const struct call_figures *figures = &cause->figures;
    g_autoptr(GString) text = g_string_new(NULL);
    append_way(text, slowest, group);
    if (cause->wait.lock)
        wait_append_holder(g_string_append(text, "; "), &cause->wait, slowest->profile->symbols);
    if (cause->kind == CAUSE_CALLEES)
        append_callees(text, slowest, cause);
    else if (cause->kind == CAUSE_OWN_TIME)
        append_own_time(text, slowest, group);
    else if (cause->kind == CAUSE_NOT_KEPT)
        g_string_append(text, "; it was not kept whole: raise --max-size or use --min-time");
    if (figures->allocations > cause->median.allocations)
        g_string_append_printf(text, "; %s allocation%s, %s", units_count((double)figures->allocations).text,
                               units_plural((double)figures->allocations),
                               units_size((double)figures->bytes).text);
    if (!wait_is_imposed(cause->wait.kind) &&
        5 * cause->imposed_ns > slow_call_whole(group->slowest)->figures.total_ns)
        g_string_append_printf(text, "; also preempted or paused for %s",
                               units_duration((double)cause->imposed_ns).text);
    return text->len ? g_strdup(text->str + strlen("; ")) : NULL;
}

void slowest_append_part(GString *text, const struct call_slowest *slowest, const struct call_part *part)
{
    if (part->wait)
        wait_append_state(text, part->wait, slowest->profile->symbols);
    else if (part->figures.calls == 1 && part->depth > 0)
        slowest_append_call(text, slowest, part);
    else
        g_string_append(text, slowest_name(slowest, part->function));
}
