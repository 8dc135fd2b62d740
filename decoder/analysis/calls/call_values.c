#include "decoder/analysis/calls/call_values.h"

#include <inttypes.h>

#include "decoder/read/calls/raw_values.h"

enum { ARGUMENTS, RESULT, PART_COUNT };

struct call_values {
    const struct location *function;
    GBytes *parts[PART_COUNT]; /* payloads, or NULL */
};

void call_values_take(struct call_values **values, const struct interned *interned, const struct event *event)
{
    if (!*values) {
        *values = g_new0(struct call_values, 1);
        (*values)->function = interned_location(interned, event->location);
    }
    GBytes **part = &(*values)->parts[event->detail ? RESULT : ARGUMENTS];
    if (!*part && (*values)->function == interned_location(interned, event->location))
        *part = g_bytes_new(event->payload, event->size);
}

struct call_values *call_values_copy(const struct call_values *values)
{
    for (size_t part = 0; values && part < PART_COUNT; part++)
        if (values->parts[part])
            g_bytes_ref(values->parts[part]);
    return g_memdup2(values, sizeof *values);
}

void call_values_free(struct call_values *values)
{
    for (size_t part = 0; values && part < PART_COUNT; part++)
        g_bytes_unref(values->parts[part]);
    g_free(values);
}

static bool read_part(const struct call_values *values, size_t part, struct raw_values *raw)
{
    GBytes *bytes = values ? values->parts[part] : NULL;
    return bytes && raw_values_read(raw, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static const struct {
    const char *name;
    unsigned number;
} registers[] = {{"rdi", 5}, {"rsi", 4}, {"rdx", 1}, {"rcx", 2}, {"r8", 8}, {"r9", 9}};

void call_values_append_arguments(const struct call_values *values, struct symbols *symbols, GString *text)
{
    (void)symbols;
    struct raw_values raw;
    if (!read_part(values, ARGUMENTS, &raw))
        return;
    for (size_t index = 0; index < G_N_ELEMENTS(registers); index++)
        g_string_append_printf(text, "%s%s=%" PRIu64, index ? ", " : "(", registers[index].name,
                               raw.registers[registers[index].number]);
    g_string_append_c(text, ')');
}

void call_values_append_result(const struct call_values *values, struct symbols *symbols, GString *text)
{
    (void)symbols;
    struct raw_values raw;
    if (read_part(values, RESULT, &raw))
        g_string_append_printf(text, " = %" PRIu64, raw.registers[0]);
}

void call_values_json(const struct call_values *values, struct symbols *symbols, struct json *json)
{
    (void)symbols;
    struct raw_values raw;
    json_begin_array(json, "arguments");
    size_t count = read_part(values, ARGUMENTS, &raw) ? G_N_ELEMENTS(registers) : 0;
    for (size_t index = 0; index < count; index++) {
        json_begin_object(json, NULL);
        json_string(json, "name", registers[index].name);
        json_unsigned(json, "value", raw.registers[registers[index].number]);
        json_end_object(json);
    }
    json_end_array(json);
    if (read_part(values, RESULT, &raw))
        json_unsigned(json, "result", raw.registers[0]);
    else
        json_null(json, "result");
}
