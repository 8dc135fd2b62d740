#include "decoder/report/calls/calls_slowest.h"

#include "decoder/analysis/calls/call_settings_notes.h"
#include "decoder/base/units.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/slowest_words.h"
#include "decoder/report/calls/wait_words.h"

enum { SHOWN_FUNCTIONS = 3, SHOWN_CAUSES = 7, SHOWN_CALLS = 10, MAX_INDENT = 16 };

static struct short_text duration_of(const struct slow_call *call)
{
    return units_duration((double)slow_call_whole(call)->figures.total_ns);
}

/* "handle(id=7) = 0 took 40.1 ms, at 1.250417 s in thread 12". */
static void append_whole_call(GString *text, const struct call_slowest *slowest, const struct slow_call *call)
{
    const struct recording *recording = slowest->profile->recording;
    slowest_append_call(text, slowest, slow_call_whole(call));
    g_string_append_printf(text, " took %s%s, at %.6f s", call->ending == CALL_UNSEEN ? "at least " : "",
                           duration_of(call).text, (double)call->start / 1e9);
    if (recording->threads->len > 1)
        g_string_append_printf(text, " in thread %u", recording_thread(recording, call->thread)->tid);
    if (call->ending != CALL_RETURNED)
        g_string_append_printf(text, " [%s]", calls_ending_words(call->ending));
}

static void print_cause(const struct call_slowest *slowest, const struct cause_group *group, size_t number)
{
    g_autoptr(GString) text = g_string_new(NULL);
    slowest_append_cause(text, slowest, &group->slowest->cause, true);
    text->str[0] = g_ascii_toupper(text->str[0]);
    terminal_paragraph(STYLE_WARNING, "%zu. %s: %s call%s, %s lost", number, text->str,
                       units_count((double)group->calls).text, units_plural((double)group->calls),
                       units_duration((double)group->lost_ns).text);
    append_whole_call(g_string_truncate(text, 0), slowest, group->slowest);
    terminal_paragraph(STYLE_PLAIN, "   %s", text->str);
    g_autofree char *evidence = slowest_evidence(slowest, group);
    if (evidence)
        terminal_paragraph(STYLE_POSITION, "   %s", evidence);
}

static void print_advice(const struct call_slowest *slowest, const GPtrArray *causes)
{
    if (causes->len < slowest->causes->len)
        terminal_line(STYLE_DIM, "%u lesser cause%s; --json has all.", slowest->causes->len - causes->len,
                      units_plural(slowest->causes->len - causes->len));
    if (!recording_could_have_copies(slowest->profile->recording)) {
        terminal_paragraph(STYLE_DIM, "Own time includes library calls, waits and preemption.");
        return;
    }
    const struct cause_group *worst = causes->len ? causes->pdata[0] : NULL;
    if (worst && worst->slowest->cause.kind == CAUSE_OWN_TIME &&
        call_settings_leave_out_functions(slowest->profile->recording))
        terminal_paragraph(STYLE_PLAIN,
                           "To see inside %s, record its callees and waits too: --record libcalls "
                           "--functions '*' --min-time 10us.",
                           slowest_name(slowest, worst->slowest->cause.function));
    else if (!slowest->has_library_calls)
        terminal_paragraph(STYLE_DIM, "Own time includes library calls, waits and preemption: record with "
                                      "--record calls,libcalls to tell them apart.");
    const struct call_part *first = slow_call_whole(slowest->calls->pdata[0]);
    if (!first->values && slowest->profile->recording->directories->len)
        terminal_paragraph(STYLE_DIM, "To see which calls they were, record with --arguments '%s'.",
                           slowest_name(slowest, first->function));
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
        slowest_append_call(g_string_truncate(text, 0), slowest, slow_call_whole(call));
        table_add_cell(table, STYLE_PLAIN, "%s", text->str);
        slowest_append_cause(g_string_truncate(text, 0), slowest, &call->cause, false);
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
    slowest_append_part(text, slowest, part);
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
    const char *calls_heading = slowest_has_only_long_calls(slowest) ? "long calls" : "calls";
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
    for (size_t rank = 0; rank < MIN(slowest->functions->len, SHOWN_FUNCTIONS); rank++) {
        g_autoptr(GString) text = g_string_new(NULL);
        slowest_append_function(text, slowest,
                                &g_array_index(slowest->functions, struct slowest_function, rank));
        terminal_paragraph(STYLE_HEADING, "%s", text->str);
    }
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
