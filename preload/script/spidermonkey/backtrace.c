/* js::DumpBacktrace prints a line for each function:
 *
 *     #0   7ffd3a61c2a8 I   /src/app.js:12 (2c0e5a65150 @ 87)
 *
 * That is its depth, frame, tier, file and line, and then its script and bytecode offset. */
#include "preload/script/spidermonkey/backtrace.h"

#include <stdlib.h>
#include <string.h>

#include "recorder/state/recording.h"

/* Of a line, only so much of each end is needed. */
enum { END_SIZE = 48 };

struct reader {
    js_call_visitor *visit;
    void *context;
    size_t size;
    char line[4 * END_SIZE + 1];
};

static FILE *_Atomic stream;
static __thread struct reader *current_reader;

/* False unless the line is whole: a file's name may hold a newline. */
static bool read_line(const struct reader *reader)
{
    char *rest = strrchr(reader->line, '(');
    if (!rest)
        return false;
    struct js_profiling_frame call = {.script = (const struct js_script *)strtoul(rest + 1, &rest, 16)};
    if (strncmp(rest, " @ ", 3) == 0)
        call.bytecode_offset = (int32_t)strtoul(rest + 3, &rest, 10);
    if (strcmp(rest, ")\n") != 0)
        return false;
    reader->visit(reader->context, strtoul(reader->line + strcspn(reader->line, " "), NULL, 16), &call);
    return true;
}

static ssize_t take_text(void *cookie, const char *text, size_t size)
{
    (void)cookie;
    struct reader *reader = current_reader;
    for (size_t i = 0; i < size; i++) {
        if (reader->size == sizeof reader->line - 1) {
            memcpy(reader->line + END_SIZE, reader->line + reader->size - END_SIZE, END_SIZE);
            reader->size = 2 * END_SIZE;
        }
        reader->line[reader->size++] = text[i];
        reader->line[reader->size] = 0;
        if (text[i] == '\n' && read_line(reader))
            reader->size = 0;
    }
    return (ssize_t)size;
}

/* With no buffer, one stream serves all threads. */
bool js_backtrace_prepare(void)
{
    if (stream)
        return true;
    recording_hide_begin();
    FILE *made = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_text});
    if (made) {
        setvbuf(made, NULL, _IONBF, 0);
        stream = made;
    }
    recording_hide_end();
    return made != NULL;
}

void js_backtrace_visit(js_call_visitor *visit, void *context)
{
    struct reader reader = {.visit = visit, .context = context};
    current_reader = &reader;
    js_engine.dump_backtrace(js_thread.context, stream);
}
