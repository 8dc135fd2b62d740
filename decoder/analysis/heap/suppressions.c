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

/* A # inside a name, as in {lambda()#1}, follows no blank. */
static void cut_comment(char *line)
{
    char *mark = strchr(line, '#');
    while (mark && mark > line && !g_ascii_isspace(mark[-1]))
        mark = strchr(mark + 1, '#');
    if (mark)
        *mark = '\0';
}

static void add_pattern(struct suppressions *suppressions, const char *pattern)
{
    g_ptr_array_add(suppressions->patterns, g_strdup(pattern));
    /* People copy names from reports, where GCC's sanitizers print __interceptor_calloc, and glibc __strdup.
     */
    pattern += pattern[0] == '^' || pattern[0] == '*';
    const char *prefix = g_str_has_prefix(pattern, "__strdup") || g_str_has_prefix(pattern, "__strndup")
                             ? "__"
                             : "__interceptor_";
    if (g_str_has_prefix(pattern, prefix) && g_ascii_isalpha(pattern[strlen(prefix)]))
        g_ptr_array_add(suppressions->patterns, g_strconcat("^", pattern + strlen(prefix), NULL));
}

bool suppressions_parse(struct suppressions *suppressions, const GPtrArray *lines, struct error *error)
{
    for (guint index = 0; index < lines->len; index++) {
        g_autofree char *line = g_strdup(g_ptr_array_index(lines, index));
        cut_comment(line);
        g_strstrip(line);
        if (line[0] == '\0')
            continue;
        if (strcmp(line, "{") == 0)
            return error_set(error,
                             "line %u: this is valgrind's format. Write `leak:NAME` for each suppression, "
                             "with a function or library of its stack",
                             index + 1);
        const char *pattern =
            g_str_has_prefix(line, LEAK_PREFIX) ? g_strchug(line + strlen(LEAK_PREFIX)) : "";
        if (pattern[0] == '\0')
            return error_set(error, "line %u: expected `leak:PATTERN`, found '%.60s'", index + 1, line);
        add_pattern(suppressions, pattern);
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
    for (guint index = 0; name && name[0] && index < suppressions->patterns->len; index++)
        if (pattern_matches(g_ptr_array_index(suppressions->patterns, index), name))
            return true;
    return false;
}
