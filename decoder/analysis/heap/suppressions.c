#include "decoder/analysis/heap/suppressions.h"

#include <string.h>

#include "decoder/base/text.h"

#define LEAK_PREFIX "leak:"

void suppressions_init(struct suppressions *suppressions)
{
    suppressions->patterns = g_ptr_array_new_with_free_func(g_free);
}

void suppressions_deinit(struct suppressions *suppressions)
{
    g_ptr_array_unref(suppressions->patterns);
}

bool suppressions_parse(struct suppressions *suppressions, const GPtrArray *lines, struct error *error)
{
    for (guint index = 0; index < lines->len; index++) {
        g_autofree char *line = g_strdup(g_ptr_array_index(lines, index));
        g_strstrip(line);
        if (line[0] == '\0' || line[0] == '#')
            continue;
        const char *pattern =
            g_str_has_prefix(line, LEAK_PREFIX) ? g_strchug(line + strlen(LEAK_PREFIX)) : "";
        if (pattern[0] == '\0')
            return error_set(error, "line %u: expected `leak:PATTERN`, found '%.60s'", index + 1, line);
        g_ptr_array_add(suppressions->patterns, g_strdup(pattern));
    }
    return true;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    g_autoptr(GPtrArray) lines = text_read_lines_or_pipe(path, error);
    if (!lines)
        return false;
    return suppressions_parse(suppressions, lines, error) || error_prefix(error, "%s", path);
}

/* Not a glob: the brackets and question marks of C++ names mean themselves. */
static bool pattern_matches(const char *pattern, const char *name)
{
    bool at_start = pattern[0] == '^';
    pattern += at_start;
    for (;;) {
        size_t length = strcspn(pattern, "*"), left = strlen(name);
        if (pattern[length] == '\0' && length > 0 && pattern[length - 1] == '$') {
            length--;
            return (at_start ? left == length : left >= length) &&
                   memcmp(name + left - length, pattern, length) == 0;
        }
        const char *found = memmem(name, left, pattern, length);
        if (!found || (at_start && found != name))
            return false;
        if (pattern[length] == '\0')
            return true;
        name = found + length;
        pattern += length + 1;
        at_start = false;
    }
}

bool suppressions_match(const struct suppressions *suppressions, const char *name)
{
    for (guint index = 0; name && index < suppressions->patterns->len; index++)
        if (pattern_matches(g_ptr_array_index(suppressions->patterns, index), name))
            return true;
    return false;
}
