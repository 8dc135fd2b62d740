#include "preload/script/lua/source.h"

#include <string.h>

#include "preload/script/lua/line_counts.h"

#define KEYWORD "function"

enum { LINE_MAX_SIZE = 240, COMPILED_SIGNATURE = 0x1b };

typedef const char *lua_reader(uintptr_t thread, uintptr_t data, size_t *size);

struct reading {
    lua_reader *reader;
    uintptr_t data;
    const struct script_chunk *chunk; /* NULL once there is no point in looking */
    uint32_t line;
    size_t size; /* of the line so far; it may be more than was kept */
    char previous;
    bool names_finaliser;
    char text[LINE_MAX_SIZE + 1];
};

static bool is_word_letter(char letter)
{
    return letter == '_' || (letter >= '0' && letter <= '9') ||
           ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

static bool is_name_letter(char letter)
{
    return is_word_letter(letter) || letter == '.' || letter == ':';
}

static char *find_keyword(const char *line, char *from)
{
    for (char *at = from; (at = strstr(at, KEYWORD)); at += strlen(KEYWORD))
        if ((at == line || !is_word_letter(at[-1])) && !is_word_letter(at[strlen(KEYWORD)]))
            return at;
    return NULL;
}

static char *back_over_blanks(const char *line, char *at)
{
    while (at > line && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at;
}

/* From "function a.b:c(" or "a.b = function(". Cuts the line after the name. */
static const char *name_at(char *line, char *keyword)
{
    char *start = keyword + strlen(KEYWORD), *end;
    start += strspn(start, " \t");
    for (end = start; is_name_letter(*end);)
        end++;
    if (end == start) {
        end = back_over_blanks(line, keyword);
        if (end == line || end[-1] != '=')
            return "";
        for (start = end = back_over_blanks(line, end - 1); start > line && is_name_letter(start[-1]);)
            start--;
        /* In "local a, b = function" it is not b's. */
        char *before = back_over_blanks(line, start);
        if (before > line && before[-1] == ',' && !memchr(line, '{', (size_t)(start - line)))
            return "";
    }
    *end = 0;
    return start + (*start == '.');
}

static void end_line(struct reading *reading)
{
    bool is_whole = reading->size <= LINE_MAX_SIZE;
    char *line = reading->text;
    line[is_whole ? reading->size : LINE_MAX_SIZE] = 0;
    char *comment = strstr(line, "--");
    if (comment && !memchr(line, '"', (size_t)(comment - line)) &&
        !memchr(line, '\'', (size_t)(comment - line)))
        *comment = 0;
    reading->names_finaliser |= strstr(line, FINALISER_NAME) != NULL;
    char *keyword = find_keyword(line, line);
    if (keyword) {
        bool is_alone = is_whole && !find_keyword(line, keyword + 1);
        script_chunk_name_line(reading->chunk, reading->line, is_alone ? name_at(line, keyword) : "");
    }
    reading->line++;
    reading->size = 0;
}

static void look_at(struct reading *reading, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        char letter = text[i], previous = reading->previous;
        reading->previous = letter;
        if (letter != '\n' && letter != '\r') {
            if (reading->size++ < LINE_MAX_SIZE)
                reading->text[reading->size - 1] = letter;
        } else if (previous == (letter == '\n' ? '\r' : '\n')) {
            reading->previous = 0;
        } else {
            end_line(reading);
        }
    }
}

static const char *read_and_look(uintptr_t thread, struct reading *reading, size_t *size)
{
    const char *text = reading->reader(thread, reading->data, size);
    if (text && *size && reading->size == 0 && *text == COMPILED_SIGNATURE)
        reading->chunk = NULL;
    if (reading->chunk && text && *size) {
        /* LuaJIT takes the largest size to mean "up to wherever the parser stops". */
        if (*size == SIZE_MAX)
            reading->chunk = NULL;
        else
            look_at(reading, text, *size);
    }
    return text;
}

static uintptr_t on_load(uintptr_t thread, uintptr_t reader, uintptr_t data, uintptr_t name,
                         struct thunk_call *call)
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    const struct script_chunk *chunk =
        name && runtime->probe == PROBE_PASSED ? script_chunk_of((const char *)name) : NULL;
    if (!chunk || !chunk->is_file)
        return thunk_call_original(call, thread, reader, data, name);
    struct reading reading = {.reader = (lua_reader *)reader, .data = data, .chunk = chunk, .line = 1};
    uintptr_t status = thunk_call_original(call, thread, (uintptr_t)read_and_look, (uintptr_t)&reading, name);
    if (reading.chunk)
        end_line(&reading);
    if ((int)status == 0 && runtime->counts_lines) {
        const void *function = (const void *)LUA_CALL(runtime, lua_topointer, thread, -1);
        line_counts_prepare(runtime->dialect, runtime->dialect->prototype_of(function));
        if (reading.names_finaliser)
            line_counts_note_unhooked_code();
    }
    return status;
}

bool source_patch(struct lua_runtime *runtime)
{
    return lua_runtime_patch(runtime, runtime->api[API_lua_loadx] ? API_lua_loadx : API_lua_load, on_load, 0);
}
