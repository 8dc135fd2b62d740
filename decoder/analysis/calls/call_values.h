/* One call's arguments and result. Taking them only copies bytes: names and types are looked up for the calls
 * that are shown. NULL is a call without any, and every function here accepts it. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_VALUES_H
#define DECODER_ANALYSIS_CALLS_CALL_VALUES_H

#include "decoder/read/event.h"
#include "decoder/read/interned.h"
#include "decoder/symbols/symbols.h"

struct call_values;

/* Adds an EVENT_VALUES or EVENT_ARGUMENT to the values of its thread's innermost call. */
void call_values_take(struct call_values **values, const struct interned *interned,
                      const struct event *event);
struct call_values *call_values_copy(const struct call_values *values);
void call_values_free(struct call_values *values);

/* Printable text, or nothing: `(id=7, path="/tmp", mode=READ, at={x=1, y=2}, unused=?)`, and ` = 3`. */
void call_values_append_arguments(const struct call_values *values, struct symbols *symbols, GString *text);
void call_values_append_result(const struct call_values *values, struct symbols *symbols, GString *text);

/* The fields "arguments": [{"name", "value"}], which may be empty, and "result", which may be null. */
void call_values_json(const struct call_values *values, struct symbols *symbols, struct json *json);

#endif
