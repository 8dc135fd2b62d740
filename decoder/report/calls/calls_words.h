/* How the views of calls name functions, threads and endings. */
#ifndef DECODER_REPORT_CALLS_CALLS_WORDS_H
#define DECODER_REPORT_CALLS_CALLS_WORDS_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/base/table.h"

/* Short on a terminal; whole in a pipe or a file, where nothing is cut. */
const char *calls_function_name(struct symbols *symbols, const struct frame *definition);

/* "handle (server.c:40)". */
void calls_append_function(GString *text, struct symbols *symbols, const struct frame *definition);

/* Two columns, and their cells: the name, and the file and line or else the module. */
void calls_add_function_columns(struct table *table, const char *heading);
void calls_add_function_cells(struct table *table, const struct call_profile *profile, uint32_t function,
                              const char *indent);

/* Number cells. A count of 0 is left blank. */
void calls_add_count_cell(struct table *table, enum style style, uint64_t count);
void calls_add_duration_cell(struct table *table, uint64_t ns);

/* "longjmp", "its thread ended". */
const char *calls_ending_words(enum call_ending ending);

/* The fields function, file, line, column and module; all null for CALL_NO_FUNCTION. */
void calls_json_function(struct json *json, const struct call_profile *profile, uint32_t function);

/* The fields pid and tid. */
void calls_json_thread(struct json *json, const struct recording *recording, uint32_t thread);

void calls_json_figures(struct json *json, const struct call_profile *profile,
                        const struct call_figures *figures);

#endif
