/* A source's text. It is cut into clauses as C and as Rust, and then stands in for a fixture's own source,
 * which reaches its markers, braces and #line directives. */
#include <stdlib.h>

#include "decoder/analysis/coverage/branches/source_conditions.h"
#include "decoder/analysis/coverage/rust_functions.h"
#include "decoder/base/text.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ask_everywhere(const GPtrArray *lines, enum source_language language)
{
    struct source_conditions *conditions = source_conditions_new(lines, language);
    for (uint32_t line = 1; line <= lines->len + 1; line++) {
        source_conditions_at(conditions, line, line % 16);
        source_conditions_reach(conditions, line, line % 16, line + 1);
    }
    source_conditions_free(conditions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) lines = text_split_lines(data, size);
    ask_everywhere(lines, LANGUAGE_C);
    ask_everywhere(lines, LANGUAGE_RUST);
    g_autoptr(GArray) functions = rust_functions_find(lines);
    for (guint index = 0; index < functions->len; index++) {
        struct written_function function = g_array_index(functions, struct written_function, index);
        if (function.first_line > function.last_line || function.last_line > lines->len)
            abort();
    }
    char *folder = scratch_open();
    scratch_write(folder, "requests.c", data, size);
    /* Only the page, which is slow to make, looks for a missing source under #line directives. */
    const char *command =
        memmem(data, size, "grammar.y", strlen("grammar.y")) ? "html -o -" : "coverage --listing";
    if (scratch_run_command("%s " FIXTURES "/gathered --source-map " FIXTURE_FOLDER "=%s", command, folder))
        abort();
    scratch_close(folder);
    return 0;
}
