#include "recorder/base/typed_text.h"

#include <string.h>

const char *typed_skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n')
        text++;
    return text;
}

const char *typed_decimal(const char *text, long double *value)
{
    bool any = false;
    for (*value = 0; *text >= '0' && *text <= '9'; text++, any = true)
        *value = *value * 10 + (*text - '0');
    if (*text == '.') {
        long double divisor = 1;
        for (text++; *text >= '0' && *text <= '9'; text++, any = true) {
            *value = *value * 10 + (*text - '0');
            divisor *= 10;
        }
        *value /= divisor;
    }
    return any ? text : NULL;
}

bool typed_size(const char *text, uint64_t *size)
{
    static const char units[] = "kmgt";
    long double value;
    if (!(text = typed_decimal(typed_skip_blanks(text), &value)))
        return false;
    text = typed_skip_blanks(text);
    const char *unit = *text ? strchr(units, typed_lower(*text)) : NULL;
    if (unit) {
        value *= (long double)(UINT64_C(1024) << 10 * (unit - units));
        text += typed_lower(text[1]) == 'i' ? 2 : 1;
    }
    text += typed_lower(*text) == 'b';
    if (*typed_skip_blanks(text) || !(value < 0x1p63L))
        return false;
    *size = (uint64_t)value;
    return true;
}

/* Returns what follows the unit, or NULL if there is none. */
static const char *read_time_unit(const char *text, long double *nanoseconds)
{
    /* Longer names first, as the first match wins. */
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"min", 60e9}, {"sec", 1e9}, {"ns", 1},   {"us", 1e3},   {"\u00b5s", 1e3},
                 {"ms", 1e6},   {"s", 1e9},   {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
    for (size_t index = 0; index < sizeof units / sizeof *units; index++) {
        const char *name = units[index].name;
        size_t length = 0;
        while (name[length] && typed_lower(text[length]) == name[length])
            length++;
        if (!name[length]) {
            *nanoseconds = units[index].nanoseconds;
            return text + length;
        }
    }
    return NULL;
}

bool typed_duration(const char *text, uint64_t *nanoseconds)
{
    long double total = 0;
    text = typed_skip_blanks(text);
    do {
        long double value, unit = 0;
        if (!(text = typed_decimal(text, &value)))
            return false;
        text = typed_skip_blanks(text);
        /* Only zero needs no unit: a bare 5 could mean seconds or milliseconds. */
        if ((value > 0 || *text) && !(text = read_time_unit(text, &unit)))
            return false;
        total += value * unit;
        text = typed_skip_blanks(text);
    } while (*text);
    if (!(total < 0x1p63L))
        return false;
    *nanoseconds = (uint64_t)(total + 0.5L);
    return true;
}

/* Up to the first comma outside brackets. Those of "operator<" never close, and do not count. */
static size_t glob_length(const char *text)
{
    size_t length = 0, depth = 0;
    for (; text[length] && (depth > 0 || text[length] != ','); length++)
        depth = depth + (strchr("(<", text[length]) != NULL) - (depth > 0 && strchr(")>", text[length]));
    return depth > 0 ? strcspn(text, ",") : length;
}

bool typed_next_glob(const char **list, struct typed_glob *glob)
{
    while (*(*list = typed_skip_blanks(*list))) {
        bool leaves_out = **list == '!';
        const char *text = typed_skip_blanks(*list + leaves_out);
        size_t size = glob_length(text);
        *list = text + size + (text[size] == ',');
        while (size > 0 && typed_skip_blanks(text + size - 1) != text + size - 1)
            size--;
        *glob = (struct typed_glob){text, size, leaves_out};
        if (size > 0)
            return true;
    }
    return false;
}

size_t typed_distance(const char *typed, size_t typed_size, const char *known)
{
    size_t known_size = strlen(known);
    if (typed_size > TYPED_WORD_MAX || known_size > TYPED_WORD_MAX)
        return SIZE_MAX;
    uint8_t rows[3][TYPED_WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= typed_size; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= known_size; j++) {
            if (i == 0 || j == 0) {
                row[j] = (uint8_t)(i + j);
                continue;
            }
            int best = above[j - 1] + (typed_lower(typed[i - 1]) != typed_lower(known[j - 1]));
            best = above[j] + 1 < best ? above[j] + 1 : best;
            best = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            if (i > 1 && j > 1 && typed_lower(typed[i - 1]) == typed_lower(known[j - 2]) &&
                typed_lower(typed[i - 2]) == typed_lower(known[j - 1]) && two_above[j - 2] + 1 < best)
                best = two_above[j - 2] + 1;
            row[j] = (uint8_t)best;
        }
    }
    return rows[typed_size % 3][known_size];
}
