#include "decoder/base/text.h"

#include <errno.h>
#include <sys/stat.h>

#include "decoder/base/whole_file.h"
#include "recorder/base/typed_text.h"

enum { TAB_STOP = 8 };

bool text_drives_terminal(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_append_printable(GString *out, const void *bytes, size_t size)
{
    const char *text = bytes;
    for (size_t offset = 0; offset < size;) {
        const char *next = text + offset;
        gunichar character = *next >= ' ' ? (gunichar)*next : g_utf8_get_char_validated(next, size - offset);
        if (!g_unichar_validate(character) || text_drives_terminal(character)) {
            g_string_append_printf(out, "\\x%02x", (uint8_t)*next);
            offset++;
        } else if (character < 0x80) {
            g_string_append_c(out, *next);
            offset++;
        } else {
            g_string_append_unichar(out, character);
            offset = (size_t)(g_utf8_next_char(next) - text);
        }
    }
}

char *text_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_printable(out, text, text ? strlen(text) : 0);
    return g_string_free(out, false);
}

size_t text_character_width(const char *character)
{
    if (*character >= 0)
        return 1;
    gunichar code = g_utf8_get_char(character);
    return g_unichar_iszerowidth(code) ? 0 : 1 + (size_t)g_unichar_iswide(code);
}

size_t text_width(const char *printable)
{
    size_t width = 0;
    for (; *printable; printable = g_utf8_next_char(printable))
        width += text_character_width(printable);
    return width;
}

char *text_expand_tabs(const char *utf8)
{
    GString *out = g_string_new(NULL);
    size_t column = 0;
    for (; *utf8; utf8 = g_utf8_next_char(utf8)) {
        if (*utf8 == '\t') {
            do
                g_string_append_c(out, ' ');
            while (++column % TAB_STOP);
        } else {
            g_string_append_len(out, utf8, g_utf8_next_char(utf8) - utf8);
            column += text_character_width(utf8);
        }
    }
    return g_string_free(out, false);
}

static char *line_in_utf8(const char *line, size_t size)
{
    if (g_utf8_validate_len(line, size, NULL))
        return g_strndup(line, size);
    char *converted = g_convert(line, (gssize)size, "UTF-8", "WINDOWS-1252", NULL, NULL, NULL);
    return converted ? converted : g_utf8_make_valid(line, (gssize)size);
}

GPtrArray *text_split_lines(const void *bytes, size_t size)
{
    const char *text = bytes;
    g_autofree char *converted = NULL;
    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
        gsize converted_size;
        if ((converted = g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &converted_size, NULL))) {
            text = converted;
            size = converted_size;
        }
    }
    size_t start = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    while (start < size) {
        size_t end = start;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        g_ptr_array_add(lines, line_in_utf8(text + start, end - start));
        start = end + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
    }
    return lines;
}

static const char *reason_not_to_read(const char *path, bool takes_pipe)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return g_strerror(errno);
    if (!S_ISREG(status.st_mode) && !(takes_pipe && S_ISFIFO(status.st_mode)))
        return "not a regular file";
    return status.st_size > WHOLE_TEXT_MAX_SIZE ? "larger than the limit of 256 MiB for text" : NULL;
}

static GPtrArray *read_lines(const char *path, bool takes_pipe, struct error *error)
{
    const char *reason = reason_not_to_read(path, takes_pipe);
    if (reason) {
        error_set(error, "cannot read %s: %s", path, reason);
        return NULL;
    }
    g_autofree char *contents = NULL;
    g_autoptr(GError) failure = NULL;
    gsize size;
    if (!g_file_get_contents(path, &contents, &size, &failure)) {
        error_set(error, "%s", failure->message);
        return NULL;
    }
    return text_split_lines(contents, size);
}

GPtrArray *text_read_lines(const char *path, struct error *error)
{
    return read_lines(path, false, error);
}

GPtrArray *text_read_lines_or_pipe(const char *path, struct error *error)
{
    return read_lines(path, true, error);
}

const char *text_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

const char *text_nearest(const char *typed, const char *const *known)
{
    size_t size = strlen(typed), best_distance = size / 3 + 2;
    const char *best = NULL;
    for (; *known; known++) {
        size_t distance = typed_distance(typed, size, *known);
        if (size >= 2 && g_ascii_strncasecmp(typed, *known, size) == 0)
            distance = MIN(distance, 1);
        if (distance < best_distance) {
            best_distance = distance;
            best = *known;
        }
    }
    return best;
}
