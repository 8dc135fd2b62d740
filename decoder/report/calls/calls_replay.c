#include "decoder/report/calls/calls_replay.h"

#include <inttypes.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/read/inspector.h"
#include "decoder/report/calls/calls_words.h"

enum { MAX_INDENT = 64, SHOWN_PAYLOAD_BYTES = 200, DURATION_WIDTH = 9 };

struct replay_view {
    const struct recording *recording;
    struct symbols *symbols;
    struct json *json;
};

static void print_event(const struct event *event)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_printable(text, event->payload, MIN(event->size, SHOWN_PAYLOAD_BYTES));
    if (event->kind == EVENT_TYPED)
        terminal_print(STYLE_POSITION, "event %u", event->detail);
    else
        terminal_print(STYLE_POSITION, event->kind == EVENT_MARK ? "mark" : "event");
    terminal_print(STYLE_POSITION, " \"%s\"%s", text->str, event->size > SHOWN_PAYLOAD_BYTES ? "..." : "");
}

static void print_call(const struct replay_view *view, const struct replay_step *step)
{
    const char *name = calls_function_name(view->symbols, step->function);
    if (step->kind == REPLAY_CLOSE) {
        terminal_print(STYLE_PLAIN, "}");
        terminal_print(STYLE_DIM, " %s", name);
    } else {
        terminal_print(STYLE_PLAIN, "%s", name);
        for (size_t index = 0; index < step->argument_count; index++)
            terminal_print(STYLE_PLAIN, "%s%" PRIu64 "%s", index ? ", " : "(", step->arguments[index],
                           index + 1 == step->argument_count ? ")" : "");
        if (step->is_continued)
            terminal_print(STYLE_DIM, " [continued]");
    }
    if (step->kind == REPLAY_OPEN)
        terminal_print(STYLE_PLAIN, " {");
    else if (step->ending != CALL_RETURNED)
        terminal_print(STYLE_WARNING, " [%s]", calls_ending_words(step->ending));
}

static void print_step(void *context, const struct replay_step *step)
{
    const struct replay_view *view = context;
    bool has_duration = step->kind == REPLAY_WHOLE || step->kind == REPLAY_CLOSE;
    uint64_t time = step->start + (step->kind == REPLAY_CLOSE ? step->duration_ns : 0);
    char thread[16] = "";
    if (step->thread != NO_THREAD)
        g_snprintf(thread, sizeof thread, "%u", recording_thread(view->recording, step->thread)->tid);
    terminal_print(STYLE_DIM, "%5" PRIu64 ".%06" PRIu64 " %8s", time / 1000000000, time / 1000 % 1000000,
                   thread);
    const struct short_text duration =
        has_duration ? units_duration((double)step->duration_ns) : (struct short_text){""};
    terminal_print(STYLE_PLAIN, " %*s%s  %*s", DURATION_WIDTH - (int)text_width(duration.text), "",
                   duration.text, 2 * (int)MIN(step->depth, MAX_INDENT), "");
    if (step->kind == REPLAY_EVENT)
        print_event(step->event);
    else
        print_call(view, step);
    terminal_newline();
}

void calls_print_replay(struct recording *recording, struct symbols *symbols,
                        const struct replay_options *options)
{
    terminal_line(STYLE_HEADING, "%12s %8s %*s  %s", "second", "thread", DURATION_WIDTH, "duration", "call");
    struct replay_view view = {recording, symbols, NULL};
    call_replay(recording, symbols, options, print_step, &view);
}

void calls_json_event(struct json *json, const struct event *event)
{
    if (event->kind == EVENT_MARK) {
        json_bytes(json, "name", event->payload, event->size);
        return;
    }
    if (event->kind == EVENT_TYPED)
        json_unsigned(json, "type", event->detail);
    json_bytes(json, "payload", event->payload, event->size);
    g_autoptr(GString) hex = g_string_sized_new(2 * event->size);
    for (size_t index = 0; index < event->size; index++)
        g_string_append_printf(hex, "%02x", event->payload[index]);
    json_string(json, "payload_hex", hex->str);
}

void calls_json_arguments(struct json *json, const struct replay_step *step)
{
    if (step->argument_count == 0)
        return;
    json_begin_array(json, "arguments");
    for (size_t index = 0; index < step->argument_count; index++)
        json_unsigned(json, NULL, step->arguments[index]);
    json_end_array(json);
}

static void json_call(struct json *json, const struct replay_step *step)
{
    json_string(json, "function", step->function->function);
    json_unsigned(json, "duration_ns", step->duration_ns);
    json_bool(json, "continued", step->is_continued);
    json_string(json, "ended", call_ending_name(step->ending));
    calls_json_arguments(json, step);
}

static void json_step(void *context, const struct replay_step *step)
{
    const struct replay_view *view = context;
    struct json *json = view->json;
    if (step->kind == REPLAY_OPEN)
        return;
    json_begin_object(json, NULL);
    json_string(json, "kind", !step->event ? "call" : step->event->kind == EVENT_MARK ? "mark" : "event");
    if (step->thread != NO_THREAD)
        calls_json_thread(json, view->recording, step->thread);
    json_unsigned(json, "depth", step->depth);
    json_unsigned(json, "start_ns", step->start);
    if (step->event)
        calls_json_event(json, step->event);
    else
        json_call(json, step);
    json_end_object(json);
}

void calls_json_replay(struct json *json, struct recording *recording, struct symbols *symbols,
                       const struct replay_options *options)
{
    struct replay_view view = {recording, symbols, json};
    json_begin_array(json, "replay");
    call_replay(recording, symbols, options, json_step, &view);
    json_end_array(json);
}
