#include "decoder/analysis/coverage/brace_lines.h"

#include <string.h>

#include "decoder/base/text.h"

enum { TAB_WIDTH = 8, MAX_PATTERN_LINE = 400 };

#define LINE_END "\\s*(//.*|/\\*.*)?$"
#define CLOSING_BRACE "^\\}[\\s});,]*" LINE_END
#define BLOCK_OPENER                                                                                         \
    "^(\\}?\\s*(catch\\s*\\([^{}]*\\)|else|for\\s*\\(\\s*;\\s*;\\s*\\)|while\\s*\\(\\s*(1|true)\\s*\\))\\s*" \
    "\\{?"                                                                                                   \
    "|\\w+\\s*:)" LINE_END
#define ARM_OPENER "^\\}?\\s*(if|else|switch)\\b"

struct source {
    const GPtrArray *text;
    const struct coverage_line *lines;
    size_t count;
    const struct coverage_function *functions;
    bool is_optimised;
    GRegex *closing_brace, *block_opener, *arm_opener;
};

/* Without its indentation. */
static const char *text_at(const struct source *source, uint32_t line)
{
    const char *text = line > 0 && line <= source->text->len ? source->text->pdata[line - 1] : "";
    return text + strspn(text, " \t");
}

static size_t indentation(const struct source *source, uint32_t line)
{
    size_t width = 0;
    for (const char *next = source->text->pdata[line - 1]; *next == ' ' || *next == '\t'; next++)
        width += *next == ' ' ? 1 : TAB_WIDTH - width % TAB_WIDTH;
    return width;
}

static bool matches(const GRegex *pattern, const char *text)
{
    return strnlen(text, MAX_PATTERN_LINE) < MAX_PATTERN_LINE && g_regex_match(pattern, text, 0, NULL);
}

/* Directives, comments and labels stand at any depth. */
static bool shows_depth(const char *text)
{
    return *text && !strchr("#/*", *text) && !g_str_has_suffix(text, ":");
}

/* The block is the lines above the brace that are indented further. */
static bool closes_block_that_ran(const struct source *source, size_t index)
{
    uint32_t brace = source->lines[index].line;
    size_t depth = indentation(source, brace);
    for (uint32_t line = brace - 1; line > 0 && index > 0; line--) {
        const char *text = text_at(source, line);
        if (shows_depth(text) && indentation(source, line) <= depth)
            return false;
        if (source->lines[index - 1].line == line && source->lines[--index].count > 0)
            return true;
    }
    return false;
}

static bool disagrees_with_its_block(const struct source *source, size_t index)
{
    const struct coverage_line *opener = &source->lines[index], *first = opener + 1;
    if (index + 1 == source->count)
        return false;
    bool agrees = (opener->count > 0) == (first->count > 0);
    if ((agrees && !source->is_optimised) || !matches(source->block_opener, text_at(source, opener->line)))
        return false;
    /* An empty block has no first line. In optimised code, it may only seem empty. */
    for (uint32_t line = opener->line + 1; line < first->line && line <= source->text->len; line++)
        if (*text_at(source, line) == '}')
            return source->is_optimised;
    return !agrees;
}

/* Optimised code may have no count on the lines that ran, so there the whole function is asked. */
static bool is_in_optimised_function_that_ran(const struct source *source, const struct coverage_line *line)
{
    return source->is_optimised && line->function != COVERAGE_NO_FUNCTION &&
           source->functions[line->function].count > 0;
}

/* Where constants decide every condition of a function, one arm is left, with the line of any arm that was
 * merged into it. */
static bool is_arm_of_folded_condition(const struct source *source, size_t index)
{
    const struct coverage_line *line = &source->lines[index];
    if (index == 0 || line->function == COVERAGE_NO_FUNCTION || line[-1].function != line->function ||
        (index > 1 && line[-2].function == line->function) || line->line > source->text->len)
        return false;
    for (uint32_t above = line->line - 1; above > line[-1].line; above--)
        if (matches(source->arm_opener, text_at(source, above)) &&
            indentation(source, above) < indentation(source, line->line))
            return true;
    return false;
}

static bool is_misleading(const struct source *source, size_t index)
{
    const struct coverage_line *line = &source->lines[index];
    const char *text = text_at(source, line->line);
    /* clang files the test of the left operand under the operator. At -O0, the branches show which ran. */
    if (source->is_optimised && (g_str_has_prefix(text, "&&") || g_str_has_prefix(text, "||")))
        return line->count > 0;
    if (source->is_optimised && line->count > 0 && is_arm_of_folded_condition(source, index))
        return true;
    if (line->count == 0 && *text == '}' && matches(source->closing_brace, text))
        return is_in_optimised_function_that_ran(source, line) || closes_block_that_ran(source, index);
    return disagrees_with_its_block(source, index);
}

void brace_lines_check(struct coverage_file *file)
{
    struct error error;
    g_autoptr(GPtrArray) text = file->source ? text_read_lines(file->source, &error) : NULL;
    if (!text)
        return;
    g_autoptr(GRegex) closing_brace = g_regex_new(CLOSING_BRACE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) block_opener = g_regex_new(BLOCK_OPENER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) arm_opener = g_regex_new(ARM_OPENER, G_REGEX_RAW, 0, NULL);
    g_autoptr(GArray) all = g_array_copy(file->lines);
    struct source source = {.text = text,
                            .lines = (const struct coverage_line *)all->data,
                            .count = all->len,
                            .functions = (const struct coverage_function *)file->functions->data,
                            .is_optimised = file->is_optimised,
                            .closing_brace = closing_brace,
                            .block_opener = block_opener,
                            .arm_opener = arm_opener};
    g_array_set_size(file->lines, 0);
    for (size_t i = 0; i < source.count; i++)
        if (!is_misleading(&source, i))
            g_array_append_val(file->lines, source.lines[i]);
}
