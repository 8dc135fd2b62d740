#include "decoder/analysis/coverage/rust_functions.h"

#include <stdbool.h>

/* A comment, which may nest; a raw string; a string; a character; the start of a function; a bracket or ";".
 */
#define TOKEN                                                        \
    "//[^\\n]*+|(/\\*(?:[^*/]++|\\*(?!/)|/(?!\\*)|(?1))*+\\*/)"      \
    "|\\b[bc]?r(#*)\"(?s:.*?)\"\\2|\"(?:[^\"\\\\]++|\\\\(?s:.))*+\"" \
    "|'(?:\\\\.[^']*+|[^'\\\\][\\x80-\\xbf]*+)'|\\bfn\\s++[\\w$\\x80-\\xff]|[][{};]"

struct finder {
    GArray *functions;
    uint32_t start; /* the line of the function that is being read, or 0 */
    unsigned depth; /* of brackets within it */
};

static void take_token(struct finder *finder, char first, uint32_t line)
{
    if (!finder->start) {
        *finder = (struct finder){finder->functions, first == 'f' ? line : 0, 0};
    } else if (first == '{' || first == '[') {
        finder->depth++;
    } else if (finder->depth == 0) {
        finder->start = first == ';' || first == '}' || first == ']' ? 0 : finder->start;
    } else if ((first == '}' || first == ']') && --finder->depth == 0 && first == '}') {
        g_array_append_vals(finder->functions, &(struct written_function){finder->start, line}, 1);
        finder->start = 0;
    }
}

GArray *rust_functions_find(const GPtrArray *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < lines->len; i++)
        g_string_append_c(g_string_append(text, lines->pdata[i]), '\n');
    struct finder finder = {.functions = g_array_new(FALSE, FALSE, sizeof(struct written_function))};
    g_autoptr(GRegex) token = g_regex_new(TOKEN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    uint32_t line = 1;
    int counted = 0, start;
    for (g_regex_match_full(token, text->str, text->len, 0, 0, &match, NULL); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, NULL);
        for (; counted < start; counted++)
            line += text->str[counted] == '\n';
        take_token(&finder, text->str[start], line);
    }
    return finder.functions;
}
