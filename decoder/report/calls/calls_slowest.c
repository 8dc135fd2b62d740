#include "decoder/report/calls/calls_slowest.h"

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/wait_words.h"

enum { SHOWN_FUNCTIONS = 3, SHOWN_CAUSES = 7, SHOWN_CALLS = 10, MAX_INDENT = 16 };

static const struct frame *frame_of(const struct call_slowest *slowest, uint32_t function)
{
    return call_functions_get(&slowest->numbered, function)->definition;
}

static const char *name_of(const struct call_slowest *slowest, uint32_t function)
{
    return symbols_short_name(slowest->profile->symbols, frame_of(slowest, function)->function);
}

static bool has_only_long_calls(const struct call_slowest *slowest)
{
    return slowest->profile->recording->settings.min_time_ns > 0;
}

static struct short_text duration_of(const struct slow_call *call)
{
    return units_duration((double)slow_call_whole(call)->figures.total_ns);
}

static void print_function(const struct call_slowest *slowest, const struct slowest_function *function)
{
    double calls = (double)call_profile_function(slowest->profile, function->function)->figures.calls;
    g_autoptr(GString) text = g_string_new(NULL);
    calls_append_function(text, slowest->profile->symbols, frame_of(slowest, function->function));
    g_string_append_printf(text, ": %s call%s", units_count(calls).text, units_plural(calls));
    if (function->median == MEDIAN_NONE)
        g_string_append(text, ", with no median to compare them with.");
    else
        g_string_append_printf(text, ", median %s%s; %s took over %s.",
                               function->median == MEDIAN_SHORT ? "under " : "",
                               units_duration((double)function->median_ns).text,
                               function->slow_calls ? units_count((double)function->slow_calls).text : "none",
                               units_duration((double)function->median_ns * SLOW_FACTOR).text);
    terminal_paragraph(STYLE_HEADING, "%s", text->str);
}

static void append_call(GString *text, const struct call_slowest *slowest, const struct call_part *part)
{
    g_string_append(text, name_of(slowest, part->function));
    call_values_append_arguments(part->values, slowest->profile->symbols, text);
    call_values_append_result(part->values, slowest->profile->symbols, text);
}

/* "handle(id=7) = 0 took 40.1 ms, at 1.250417 s in thread 12". */
static void append_whole_call(GString *text, const struct call_slowest *slowest, const struct slow_call *call)
{
    const struct recording *recording = slowest->profile->recording;
    append_call(text, slowest, slow_call_whole(call));
    g_string_append_printf(text, " took %s%s, at %.6f s", call->ending == CALL_UNSEEN ? "at least " : "",
                           duration_of(call).text, (double)call->start / 1e9);
    if (recording->threads->len > 1)
        g_string_append_printf(text, " in thread %u", recording_thread(recording, call->thread)->tid);
    if (call->ending != CALL_RETURNED)
        g_string_append_printf(text, " [%s]", calls_ending_words(call->ending));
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
        site ? site : frame_of(slowest, is_own || !has_caller ? cause->function : cause->caller);
    if (cause->wait.lock || cause->kind == CAUSE_NOT_KEPT || !has_caller)
        g_string_append(text, symbols_short_name(symbols, own->function));
    else
        g_string_append_printf(text, "%s > %s", name_of(slowest, cause->caller),
                               name_of(slowest, cause->function));
    if (with_line && own->file && own->line)
        g_string_append_printf(text, " (%s:%u)", text_base_name(own->file), own->line);
}

static void append_cause(GString *text, const struct call_slowest *slowest, const struct call_cause *cause,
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
    if (slow_call_whole(group->slowest)->median.calls && !has_only_long_calls(slowest) &&
        !group->is_unexplained && call_functions_get(&slowest->numbered, cause->way[0])->is_own) {
        g_string_append_printf(text, "; the median call has no %s", name_of(slowest, cause->way[0]));
        return;
    }
    for (size_t index = 0; index < cause->way_count && cause->way[index] != cause->caller &&
                           cause->way[index] != cause->function;
         index++)
        g_string_append_printf(text, "%s %s", index ? " >" : "; by way of",
                               name_of(slowest, cause->way[index]));
}

static void append_callees(GString *text, const struct call_slowest *slowest, const struct call_cause *cause)
{
    double calls = (double)cause->callee_figures.calls;
    g_string_append_printf(text, "; %s in %s %scall%s of %s",
                           units_duration((double)cause->callee_figures.total_ns).text,
                           units_count(calls).text, has_only_long_calls(slowest) ? "long " : "",
                           units_plural(calls), name_of(slowest, cause->callee));
    if (cause->median.calls)
        g_string_append_printf(text, " (median call: %s)",
                               units_count((double)cause->callee_median.calls).text);
}

static void append_own_time(GString *text, const struct call_slowest *slowest,
                            const struct cause_group *group)
{
    if (has_only_long_calls(slowest))
        g_string_append(text, "; short callees included");
    if (group->import)
        g_string_append_printf(text, "; its code calls %s, and may have waited there", group->import);
    else if (slowest->has_library_calls)
        g_string_append(text, "; no wait seen there");
    else if (group->is_unexplained)
        g_string_append(text, "; it is usually quick, so the thread may have been preempted");
}

static void print_evidence(const struct call_slowest *slowest, const struct cause_group *group)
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
    if (text->len)
        terminal_paragraph(STYLE_POSITION, "   %s", text->str + strlen("; "));
}

static void print_cause(const struct call_slowest *slowest, const struct cause_group *group, size_t number)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_cause(text, slowest, &group->slowest->cause, true);
    text->str[0] = g_ascii_toupper(text->str[0]);
    terminal_paragraph(STYLE_WARNING, "%zu. %s: %s call%s, %s lost", number, text->str,
                       units_count((double)group->calls).text, units_plural((double)group->calls),
                       units_duration((double)group->lost_ns).text);
    append_whole_call(g_string_truncate(text, 0), slowest, group->slowest);
    terminal_paragraph(STYLE_PLAIN, "   %s", text->str);
    print_evidence(slowest, group);
}

static void print_advice(const struct call_slowest *slowest, const GPtrArray *causes)
{
    if (causes->len < slowest->causes->len)
        terminal_line(STYLE_DIM, "%u lesser cause%s; --json has all.", slowest->causes->len - causes->len,
                      units_plural(slowest->causes->len - causes->len));
    if (!slowest->has_library_calls)
        terminal_paragraph(STYLE_DIM, "Own time includes library calls, waits and preemption: record with "
                                      "--record calls,libcalls to tell them apart.");
    const struct call_part *first = slow_call_whole(slowest->calls->pdata[0]);
    if (!first->values && slowest->profile->recording->directories->len)
        terminal_paragraph(STYLE_DIM, "To see which calls they were, record with --arguments '%s'.",
                           name_of(slowest, first->function));
}

static void print_list(const struct call_slowest *slowest)
{
    struct table *table = table_new();
    table_add_column(table, "duration", COLUMN_NUMBER);
    table_add_column(table, "second", COLUMN_NUMBER);
    table_add_column(table, "slowest calls", COLUMN_TEXT);
    table_add_column(table, "cause", COLUMN_TEXT);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t rank = 0; rank < MIN(slowest->calls->len, SHOWN_CALLS); rank++) {
        const struct slow_call *call = slowest->calls->pdata[rank];
        table_add_cell(table, STYLE_PLAIN, "%s%s", call->ending == CALL_UNSEEN ? ">" : "",
                       duration_of(call).text);
        table_add_cell(table, STYLE_DIM, "%.6f", (double)call->start / 1e9);
        append_call(g_string_truncate(text, 0), slowest, slow_call_whole(call));
        table_add_cell(table, STYLE_PLAIN, "%s", text->str);
        append_cause(g_string_truncate(text, 0), slowest, &call->cause, false);
        table_add_cell(table, STYLE_PLAIN, "%s", call->is_slow ? text->str : "");
    }
    terminal_newline();
    table_print(table);
}

static void add_part(struct table *table, const struct call_slowest *slowest, const struct call_part *part,
                     const struct call_part *whole)
{
    calls_add_duration_cell(table, part->figures.total_ns);
    calls_add_count_cell(table, STYLE_PLAIN, part->figures.calls);
    if (whole->figures.allocations)
        calls_add_count_cell(table, STYLE_PLAIN, part->figures.allocations);
    if (whole->median.calls) {
        table_add_cell(table, STYLE_DIM, "%s",
                       part->median.calls ? units_duration((double)part->median.total_ns).text : "-");
        calls_add_count_cell(table, STYLE_DIM, part->median.calls);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (part->wait)
        wait_append_state(text, part->wait, slowest->profile->symbols);
    else if (part->figures.calls == 1 && part != whole)
        append_call(text, slowest, part);
    else
        g_string_append(text, name_of(slowest, part->function));
    table_add_cell(table, part->wait ? STYLE_POSITION : STYLE_PLAIN, part->wait ? "%*s[%s]" : "%*s%s",
                   (int)MIN(part->depth, MAX_INDENT) * 2, "", text->str);
}

static void print_subtree(const struct call_slowest *slowest, const struct slow_call *call)
{
    const struct call_part *whole = slow_call_whole(call);
    g_autoptr(GString) text = g_string_new(NULL);
    append_whole_call(text, slowest, call);
    terminal_newline();
    terminal_paragraph(STYLE_HEADING, "%s", text->str);
    struct table *table = table_new();
    const char *calls_heading = has_only_long_calls(slowest) ? "long calls" : "calls";
    table_add_column(table, "time", COLUMN_NUMBER);
    table_add_column(table, calls_heading, COLUMN_NUMBER);
    if (whole->figures.allocations)
        table_add_column(table, "allocations", COLUMN_NUMBER);
    if (whole->median.calls) {
        table_add_column(table, "median call", COLUMN_NUMBER);
        table_add_column(table, calls_heading, COLUMN_NUMBER);
    }
    table_add_column(table, "", COLUMN_TEXT);
    for (size_t index = 0; index < call->parts->len; index++)
        add_part(table, slowest, &g_array_index(call->parts, struct call_part, index), whole);
    table_print(table);
    if (!call->wait || !call->wait->lock)
        return;
    wait_append_lock(g_string_truncate(text, 0), call->wait, slowest->profile->symbols);
    wait_append_holder(g_string_append(text, ": "), call->wait, slowest->profile->symbols);
    terminal_paragraph(STYLE_POSITION, "  %s", text->str);
}

void calls_print_slowest(const struct call_slowest *slowest, bool every_subtree)
{
    for (size_t rank = 0; rank < MIN(slowest->functions->len, SHOWN_FUNCTIONS); rank++)
        print_function(slowest, &g_array_index(slowest->functions, struct slowest_function, rank));
    if (slowest->functions->len > SHOWN_FUNCTIONS)
        terminal_line(STYLE_DIM, "And %u more; --json has all.", slowest->functions->len - SHOWN_FUNCTIONS);
    if (slowest->calls->len == 0) {
        terminal_line(STYLE_PLAIN, "No such call has events here.");
        return;
    }
    g_autoptr(GPtrArray) causes = call_slowest_main_causes(slowest, SHOWN_CAUSES);
    if (causes->len)
        terminal_newline();
    for (size_t rank = 0; rank < causes->len; rank++)
        print_cause(slowest, causes->pdata[rank], rank + 1);
    print_advice(slowest, causes);
    if (!every_subtree && slowest->calls->len > causes->len)
        print_list(slowest);
    if (every_subtree || causes->len == 0)
        for (size_t rank = 0; rank < (every_subtree ? slowest->calls->len : 1); rank++)
            print_subtree(slowest, slowest->calls->pdata[rank]);
    else
        for (size_t rank = 0; rank < causes->len; rank++)
            print_subtree(slowest, ((const struct cause_group *)causes->pdata[rank])->slowest);
}
