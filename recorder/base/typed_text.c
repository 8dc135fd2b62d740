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
