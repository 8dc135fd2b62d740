#include "decoder/report/calls/calls_replay.h"

#include <inttypes.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/read/inspector.h"
#include "decoder/report/calls/calls_words.h"
#include "decoder/report/calls/wait_words.h"
#include "decoder/report/caveats.h"

enum { MAX_INDENT = 64, SHOWN_PAYLOAD_BYTES = 200, DURATION_WIDTH = 9, MAX_HELD_BYTES = 64 << 20 };

enum line_part { PART_TIME, PART_CALL, PART_EVENT, PART_ASIDE, PART_WARNING, PART_COUNT };

/* Threads are shown one after another. Each walk prints one as it goes and holds the lines of the others; a
 * thread whose lines do not fit waits for another walk. */
struct section {
    GString *held; /* the parts of each line, each with a 0 after it */
    bool is_put_off, is_done;
};

struct text_view {
    const struct recording *recording;
    struct symbols *symbols;
    struct section *sections; /* by thread */
    uint32_t printed_thread;  /* in this walk; NO_THREAD until one has a line */
    size_t held_bytes, walks;
    bool has_steps;
    bool has_heading;
    GString *line;
};

struct json_view {
    const struct recording *recording;
    struct symbols *symbols;
    struct json *json;
};

static void append_event(GString *text, const struct event *event)
{
    if (event->kind == EVENT_TYPED)
        g_string_append_printf(text, "event %u \"", event->detail);
    else
        g_string_append(text, event->kind == EVENT_MARK ? "mark \"" : "event \"");
    text_append_printable(text, event->payload, MIN(event->size, SHOWN_PAYLOAD_BYTES));
    g_string_append(text, event->size > SHOWN_PAYLOAD_BYTES ? "\"..." : "\"");
}

static void append_call(GString *text, const struct replay_step *step, struct symbols *symbols)
{
    g_string_append(text, step->kind == REPLAY_CLOSE ? "} " : "");
    g_string_append(text, step->values ? symbols_short_name(symbols, step->function->function)
                                       : calls_function_name(symbols, step->function));
    if (step->kind != REPLAY_CLOSE) {
        for (size_t index = 0; index < step->argument_count; index++)
            g_string_append_printf(text, "%s%" PRIu64 "%s", index ? ", " : "(", step->arguments[index],
                                   index + 1 == step->argument_count ? ")" : "");
        call_values_append_arguments(step->values, symbols, text);
        g_string_append(text, step->is_continued ? " [continued]" : "");
    }
    if (step->kind == REPLAY_OPEN)
        g_string_append(text, " {");
    else
        call_values_append_result(step->values, symbols, text);
}

static void append_wait(GString *text, const struct replay_step *step, struct symbols *symbols)
{
    g_string_append_printf(text, " [%s ", units_duration((double)step->wait->ns).text);
    wait_append_state(text, step->wait, symbols);
    if (step->wait->lock)
        wait_append_holder(g_string_append(text, ", "), step->wait, symbols);
    if (step->waited_ns > step->wait->ns)
        g_string_append_printf(text, "; %s in other waits",
                               units_duration((double)(step->waited_ns - step->wait->ns)).text);
    g_string_append_c(text, ']');
}

static void append_line(GString *text, const struct text_view *view, const struct replay_step *step)
{
    bool has_ended = step->kind == REPLAY_WHOLE || step->kind == REPLAY_CLOSE;
    uint64_t time = step->start + (step->kind == REPLAY_CLOSE ? step->duration_ns : 0);
    char thread[16] = "";
    if (step->thread != NO_THREAD)
        g_snprintf(thread, sizeof thread, "%u", recording_thread(view->recording, step->thread)->tid);
    g_string_append_printf(text, "%5" PRIu64 ".%06" PRIu64 " %8s", time / 1000000000, time / 1000 % 1000000,
                           thread);
    g_string_append_c(text, 0);
    g_string_append_printf(text, " %*s  %*s", DURATION_WIDTH,
                           has_ended ? units_duration((double)step->duration_ns).text : "",
                           2 * (int)MIN(step->depth, MAX_INDENT), "");
    if (!step->event)
        append_call(text, step, view->symbols);
    g_string_append_c(text, 0);
    if (step->event)
        append_event(text, step->event);
    g_string_append_c(text, 0);
    if (has_ended && step->wait)
        append_wait(text, step, view->symbols);
    g_string_append_c(text, 0);
    if (has_ended && step->ending != CALL_RETURNED)
        g_string_append_printf(text, " [%s]", calls_ending_words(step->ending));
    g_string_append_c(text, 0);
}

static void print_lines(const GString *lines)
{
    static const enum style styles[PART_COUNT] = {STYLE_DIM, STYLE_PLAIN, STYLE_POSITION, STYLE_POSITION,
                                                  STYLE_WARNING};
    for (const char *next = lines->str; next < lines->str + lines->len; terminal_newline())
        for (enum line_part part = 0; part < PART_COUNT; part++, next += strlen(next) + 1)
            if (*next)
                terminal_print(styles[part], "%s", next);
}

static void begin_section(struct text_view *view, uint32_t thread)
{
    const struct thread *named = recording_thread(view->recording, thread);
    if (view->recording->threads->len == 1)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    wait_append_thread(text, named->tid, named->name);
    if (view->recording->processes->len > 1)
        g_string_append_printf(text, " of process %u",
                               recording_process(view->recording, named->process)->pid);
    if (view->has_heading)
        terminal_newline();
    terminal_line(STYLE_HEADING, "%s:", text->str);
    view->has_heading = true;
}

static void drop_held(struct text_view *view, struct section *section)
{
    view->held_bytes -= section->held->len;
    g_string_free(g_steal_pointer(&section->held), true);
}

static void hold_step(struct text_view *view, struct section *section, const struct replay_step *step)
{
    if (!section->held)
        section->held = g_string_new(NULL);
    size_t before = section->held->len;
    append_line(section->held, view, step);
    view->held_bytes += section->held->len - before;
    section->is_put_off = view->held_bytes > MAX_HELD_BYTES;
    if (section->is_put_off)
        drop_held(view, section);
}

/* Marks belong to no thread, and are shown among the first one's calls. */
static void print_step(void *context, const struct replay_step *step)
{
    struct text_view *view = context;
    struct section *section = step->thread == NO_THREAD ? NULL : &view->sections[step->thread];
    view->has_steps = true;
    if (section ? section->is_done || section->is_put_off : view->walks > 0)
        return;
    if (section && view->printed_thread == NO_THREAD)
        begin_section(view, view->printed_thread = step->thread);
    if (section && step->thread != view->printed_thread) {
        hold_step(view, section, step);
        return;
    }
    append_line(g_string_truncate(view->line, 0), view, step);
    print_lines(view->line);
}

/* Returns whether any thread is left. */
static bool print_held(struct text_view *view)
{
    bool has_more = false;
    for (uint32_t thread = 0; thread < view->recording->threads->len; thread++) {
        struct section *section = &view->sections[thread];
        if (section->held) {
            begin_section(view, thread);
            print_lines(section->held);
            drop_held(view, section);
        }
        has_more |= section->is_put_off;
        *section = (struct section){.is_done = !section->is_put_off};
    }
    return has_more;
}

void calls_print_replay(struct recording *recording, struct symbols *symbols,
                        const struct replay_options *options)
{
    terminal_line(STYLE_HEADING, "%12s %8s %*s  %s", "second", "thread", DURATION_WIDTH, "duration", "call");
    g_autofree struct section *sections = g_new0(struct section, recording->threads->len);
    g_autoptr(GString) line = g_string_new(NULL);
    struct text_view view = {recording, symbols, sections, .line = line};
    size_t left_out;
    do {
        view.printed_thread = NO_THREAD;
        left_out = call_replay(recording, symbols, options, print_step, &view);
        view.walks++;
    } while (print_held(&view));
    if (!view.has_steps)
        terminal_line(STYLE_PLAIN, "No such call has events here.");
    caveats_print_left_out(left_out, 0, "row", "");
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

void calls_json_outcome(struct json *json, const struct replay_step *step, struct symbols *symbols)
{
    if (step->values)
        call_values_json(step->values, symbols, json);
    if (!step->wait)
        return;
    json_unsigned(json, "waited_ns", step->waited_ns);
    wait_json(json, "wait", step->wait, symbols);
    wait_json_holder(json, step->wait);
}

static void json_call(struct json *json, const struct replay_step *step, struct symbols *symbols)
{
    json_string(json, "function", step->function->function);
    json_unsigned(json, "duration_ns", step->duration_ns);
    json_bool(json, "continued", step->is_continued);
    json_string(json, "ended", call_ending_name(step->ending));
    calls_json_arguments(json, step);
    calls_json_outcome(json, step, symbols);
}

static void json_step(void *context, const struct replay_step *step)
{
    const struct json_view *view = context;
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
        json_call(json, step, view->symbols);
    json_end_object(json);
}

void calls_json_replay(struct json *json, struct recording *recording, struct symbols *symbols,
                       const struct replay_options *options)
{
    struct json_view view = {recording, symbols, json};
    json_begin_array(json, "replay");
    call_replay(recording, symbols, options, json_step, &view);
    json_end_array(json);
}
