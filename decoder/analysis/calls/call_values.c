#include "decoder/analysis/calls/call_values.h"

#include <inttypes.h>

#include "decoder/analysis/calls/typed_value.h"
#include "decoder/arch/processors.h"
#include "decoder/base/text.h"

enum { ARGUMENTS, RESULT, PART_COUNT };
enum { MAX_NUMBERS = 16, LARGEST_DECIMAL = 1 << 20 };

struct call_values {
    const struct location *function;
    GBytes *parts[PART_COUNT];     /* payloads, or NULL */
    uint64_t numbers[MAX_NUMBERS]; /* an XRay log's arguments */
    size_t number_count;
};

void call_values_take(struct call_values **values, const struct interned *interned, const struct event *event)
{
    if (!*values)
        *values = g_new0(struct call_values, 1);
    if (event->kind == EVENT_ARGUMENT) {
        if ((*values)->number_count < MAX_NUMBERS)
            (*values)->numbers[(*values)->number_count++] = event->address;
        return;
    }
    if (!(*values)->function)
        (*values)->function = interned_location(interned, event->location);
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

/* The arguments or the result, and what there is to read them by. */
struct reading {
    struct raw_values raw;
    const struct processor *processor;
    const struct prototype *prototype; /* NULL: the integer registers are shown as they were */
};

static bool read_part(const struct call_values *values, struct symbols *symbols, size_t part,
                      struct reading *reading)
{
    GBytes *bytes = values ? values->parts[part] : NULL;
    if (!bytes || !raw_values_read(&reading->raw, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)))
        return false;
    reading->processor = processor_find((unsigned)reading->raw.machine);
    reading->prototype = symbols_prototype(symbols, values->function);
    return reading->processor != NULL;
}

/* What a register points to, if that reads as text. */
static const struct raw_string *text_at(const struct raw_values *raw, uint64_t address)
{
    const struct raw_string *string = raw_values_string(raw, address);
    for (size_t index = 0; string && index < string->size; index++)
        if (g_ascii_iscntrl(string->bytes[index]) && !g_ascii_isspace(string->bytes[index]))
            return NULL;
    return string && string->size &&
                   (string->is_cut || g_utf8_validate_len((const char *)string->bytes, string->size, NULL))
               ? string
               : NULL;
}

static void append_register(const struct raw_values *raw, struct named_register named, GString *text)
{
    uint64_t word = raw->registers[named.number];
    const struct raw_string *string = text_at(raw, word);
    if ((int64_t)word > -LARGEST_DECIMAL && (int64_t)word < LARGEST_DECIMAL)
        g_string_append_printf(text, "%s=%" PRId64, named.name, (int64_t)word);
    else
        g_string_append_printf(text, "%s=0x%" PRIx64, named.name, word);
    if (string)
        typed_value_append_string(string, g_string_append_c(text, ' '));
}

static void append_parameters(const struct reading *reading, GString *text)
{
    const struct prototype *prototype = reading->prototype;
    for (size_t index = 0; index < prototype->parameters->len; index++) {
        const struct parameter *parameter = prototype_parameter(prototype, index);
        const struct typed_value value = typed_value_of(parameter, &reading->raw);
        text_append_printable(g_string_append(text, index ? ", " : ""), parameter->name,
                              strlen(parameter->name));
        typed_value_append(&value, g_string_append_c(text, '='));
    }
    if (prototype->is_variadic)
        g_string_append(text, prototype->parameters->len ? ", ..." : "...");
}

void call_values_append_arguments(const struct call_values *values, struct symbols *symbols, GString *text)
{
    struct reading reading;
    for (size_t index = 0; values && index < values->number_count; index++)
        g_string_append_printf(text, "%s%" PRIu64 "%s", index ? ", " : "(", values->numbers[index],
                               index + 1 == values->number_count ? ")" : "");
    if (!read_part(values, symbols, ARGUMENTS, &reading))
        return;
    g_string_append_c(text, '(');
    if (reading.prototype)
        append_parameters(&reading, text);
    const struct named_register *registers = reading.processor->integer_arguments;
    for (size_t index = 0; !reading.prototype && registers[index].name; index++)
        append_register(&reading.raw, registers[index], g_string_append(text, index ? ", " : ""));
    g_string_append_c(text, ')');
}

void call_values_append_result(const struct call_values *values, struct symbols *symbols, GString *text)
{
    struct reading reading;
    if (!read_part(values, symbols, RESULT, &reading))
        return;
    if (!reading.prototype) {
        append_register(&reading.raw, reading.processor->integer_result, g_string_append(text, " = {"));
        g_string_append_c(text, '}');
    } else if (reading.prototype->result.type.kind != VALUE_VOID) {
        const struct typed_value value = typed_value_of(&reading.prototype->result, &reading.raw);
        typed_value_append(&value, g_string_append(text, " = "));
    }
}

static void begin_argument(struct json *json, const char *name)
{
    json_begin_object(json, NULL);
    json_string(json, "name", name);
}

static void json_parameters(const struct reading *reading, struct json *json)
{
    for (size_t index = 0; index < reading->prototype->parameters->len; index++) {
        const struct parameter *parameter = prototype_parameter(reading->prototype, index);
        const struct typed_value value = typed_value_of(parameter, &reading->raw);
        begin_argument(json, parameter->name);
        typed_value_json(&value, json, "value");
        json_end_object(json);
    }
}

static void json_registers(const struct reading *reading, struct json *json)
{
    for (const struct named_register *named = reading->processor->integer_arguments; named->name; named++) {
        uint64_t word = reading->raw.registers[named->number];
        const struct raw_string *string = text_at(&reading->raw, word);
        begin_argument(json, named->name);
        json_signed(json, "value", (int64_t)word);
        if (string)
            typed_value_json_string(string, json, "text");
        json_end_object(json);
    }
}

static void json_result(const struct call_values *values, struct symbols *symbols, struct json *json)
{
    struct reading reading;
    if (!read_part(values, symbols, RESULT, &reading)) {
        json_null(json, "result");
    } else if (reading.prototype) {
        const struct typed_value value = typed_value_of(&reading.prototype->result, &reading.raw);
        typed_value_json(&value, json, "result");
    } else {
        struct named_register named = reading.processor->integer_result;
        json_begin_object(json, "result");
        json_signed(json, named.name, (int64_t)reading.raw.registers[named.number]);
        json_end_object(json);
    }
}

void call_values_json(const struct call_values *values, struct symbols *symbols, struct json *json)
{
    struct reading reading;
    json_begin_array(json, "arguments");
    for (size_t index = 0; values && index < values->number_count; index++) {
        g_autofree char *name = g_strdup_printf("arg%zu", index + 1);
        begin_argument(json, name);
        json_unsigned(json, "value", values->numbers[index]);
        json_end_object(json);
    }
    if (read_part(values, symbols, ARGUMENTS, &reading))
        (reading.prototype ? json_parameters : json_registers)(&reading, json);
    json_end_array(json);
    json_result(values, symbols, json);
}
