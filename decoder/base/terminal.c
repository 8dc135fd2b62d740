#include "decoder/base/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "decoder/base/text.h"

enum { MIN_WIDTH = 20, PROGRESS_DELAY_US = 500000, PROGRESS_INTERVAL_US = 100000 };

static struct {
    int64_t next_time;
    bool shown;
    GMutex lock;
} progress;

static bool is_capable_terminal(int descriptor)
{
    return isatty(descriptor) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

static bool uses_colour(void)
{
    static int colour = -1;
    if (colour < 0) {
        const char *no_colour = getenv("NO_COLOR");
        colour = is_capable_terminal(STDOUT_FILENO) && !(no_colour && *no_colour);
    }
    return colour;
}

size_t terminal_width(void)
{
    const char *columns = getenv("COLUMNS");
    guint64 width;
    if (columns && g_ascii_string_to_unsigned(columns, 10, 1, UINT16_MAX, &width, NULL))
        return MAX(width, MIN_WIDTH);
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0)
        return SIZE_MAX;
    return window.ws_col ? MAX(window.ws_col, MIN_WIDTH) : 80;
}

static char *G_GNUC_PRINTF(1, 0) format_printable(const char *format, va_list values)
{
    g_autofree char *text = g_strdup_vprintf(format, values);
    return text_printable(text);
}

static void write_styled(enum style style, const char *printable, size_t size)
{
    static const char *const codes[] = {
        [STYLE_HEADING] = "1", [STYLE_DIM] = "2",      [STYLE_POSITION] = "36",
        [STYLE_GOOD] = "32",   [STYLE_WARNING] = "33", [STYLE_BAD] = "31"};
    if (progress.shown)
        terminal_progress_end();
    if (style != STYLE_PLAIN && size > 0 && uses_colour())
        printf("\033[%sm%.*s\033[0m", codes[style], (int)size, printable);
    else
        fwrite(printable, 1, size, stdout);
}

void terminal_print(enum style style, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = format_printable(format, values);
    va_end(values);
    write_styled(style, text, strlen(text));
}

void terminal_line(enum style style, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = format_printable(format, values);
    va_end(values);
    write_styled(style, text, strlen(text));
    terminal_newline();
}

void terminal_newline(void)
{
    putchar('\n');
}

/* The last blank within `width` columns; or the first one after, as a word is never broken. */
static const char *end_of_line(const char *text, size_t width)
{
    const char *blank = NULL, *next = text;
    for (size_t used = 0; *next; next = g_utf8_next_char(next)) {
        if (*next == ' ')
            blank = next;
        used += text_character_width(next);
        if (used > width && blank)
            return blank;
    }
    return next;
}

static void write_wrapped(enum style style, const char *line, size_t indent, bool is_indented_already)
{
    size_t width = terminal_width();
    do {
        const char *end = end_of_line(line, width > indent ? width - indent : 1);
        printf("%*s", is_indented_already ? 0 : (int)indent, "");
        is_indented_already = false;
        write_styled(style, line, (size_t)(end - line));
        terminal_newline();
        line = end + strspn(end, " ");
    } while (*line);
}

void terminal_finish_line(enum style style, size_t column, const char *text)
{
    g_autofree char *printable = text_printable(text);
    write_wrapped(style, printable, column, true);
}

void terminal_paragraph(enum style style, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = format_printable(format, values);
    va_end(values);
    size_t indent = strspn(text, " ");
    write_wrapped(style, text + indent, indent, false);
}

void terminal_complain(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = format_printable(format, values);
    va_end(values);
    terminal_progress_end();
    fflush(stdout);
    fprintf(stderr, "libtrace: %s\n", text);
}

void terminal_progress(const char *activity, uint64_t done, uint64_t total)
{
    if (!g_mutex_trylock(&progress.lock))
        return;
    int64_t now = g_get_monotonic_time();
    if (progress.next_time == 0)
        progress.next_time = is_capable_terminal(STDERR_FILENO) ? now + PROGRESS_DELAY_US : INT64_MAX;
    if (now >= progress.next_time) {
        fprintf(stderr, "\r\033[K%s: %.0f%%", activity, total ? 100.0 * MIN(done, total) / total : 0);
        progress.next_time = now + PROGRESS_INTERVAL_US;
        progress.shown = true;
    }
    g_mutex_unlock(&progress.lock);
}

void terminal_progress_end(void)
{
    g_mutex_lock(&progress.lock);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
    progress.next_time = 0;
    g_mutex_unlock(&progress.lock);
}
