#include "decoder/report/calls/calls_words.h"

#include <string.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"

const char *calls_function_name(struct symbols *symbols, const struct frame *definition)
{
    return terminal_width() == SIZE_MAX ? definition->function
                                        : symbols_short_name(symbols, definition->function);
}

void calls_append_function(GString *text, struct symbols *symbols, const struct frame *definition)
{
    g_string_append(text, symbols_short_name(symbols, definition->function));
    if (definition->file && definition->line)
        g_string_append_printf(text, " (%s:%u)", text_base_name(definition->file), definition->line);
}

void calls_add_function_columns(struct table *table, const char *heading)
{
    table_add_column(table, heading, COLUMN_TEXT);
    table_add_column(table, "where", COLUMN_PATH);
}

void calls_add_function_cells(struct table *table, const struct call_profile *profile, uint32_t function,
                              const char *indent)
{
    const struct frame *definition = call_profile_function(profile, function)->definition;
    table_add_cell(table, STYLE_PLAIN, "%s%s", indent, calls_function_name(profile->symbols, definition));
    if (definition->file && definition->line)
        table_add_cell(table, STYLE_POSITION, "%s:%u", text_base_name(definition->file), definition->line);
    else
        table_add_cell(table, STYLE_DIM, "%s", definition->module ? text_base_name(definition->module) : "");
}

void calls_add_count_cell(struct table *table, enum style style, uint64_t count)
{
    table_add_cell(table, style, "%s", count ? units_count((double)count).text : "");
}

void calls_add_duration_cell(struct table *table, uint64_t ns)
{
    table_add_cell(table, STYLE_PLAIN, "%s", units_duration((double)ns).text);
}

const char *calls_ending_words(enum call_ending ending)
{
    static const char *const words[CALL_ENDING_COUNT] = {
        [CALL_RETURNED] = "returned",
        [CALL_UNWOUND] = "unwound or suspended",
        [CALL_LONGJMP] = "longjmp",
        [CALL_EXCEPTION] = "exception",
        [CALL_THREAD_EXIT] = "thread exit",
        [CALL_PROCESS_EXIT] = "process exit",
        [CALL_EXEC] = "exec",
        [CALL_SIGNAL] = "killed by a signal",
        [CALL_PROCESS_DEATH] = "process died",
        [CALL_SUMMARISED] = "before the ring's events",
        [CALL_UNSEEN] = "end not recorded",
    };
    return words[ending];
}

void calls_json_function(struct json *json, const struct call_profile *profile, uint32_t function)
{
    static const struct frame none;
    frame_json(json,
               function == CALL_NO_FUNCTION ? &none : call_profile_function(profile, function)->definition);
}

void calls_json_thread(struct json *json, const struct recording *recording, uint32_t thread)
{
    const struct thread *named = recording_thread(recording, thread);
    json_unsigned(json, "pid", recording_process(recording, named->process)->pid);
    json_unsigned(json, "tid", named->tid);
}

void calls_json_figures(struct json *json, const struct call_profile *profile,
                        const struct call_figures *figures)
{
    json_unsigned(json, "calls", figures->calls);
    json_unsigned(json, "aborted", figures->aborted);
    json_unsigned(json, "total_ns", figures->total_ns);
    json_unsigned(json, "self_ns", figures->self_ns);
    if (profile->has_allocations) {
        json_unsigned(json, "allocations", figures->allocations);
        json_unsigned(json, "bytes", figures->bytes);
    }
}
