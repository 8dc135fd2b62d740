#include "decoder/base/units.h"

#include <glib.h>
#include <math.h>

#include "recorder/base/typed_text.h"

static struct short_text G_GNUC_PRINTF(1, 2) formatted(const char *format, ...)
{
    struct short_text result;
    va_list values;
    va_start(values, format);
    g_vsnprintf(result.text, sizeof result.text, format, values);
    va_end(values);
    return result;
}

static struct short_text three_digits(double value, const char *unit)
{
    int decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95;
    return formatted("%.*f %s", decimals, value, unit);
}

struct short_text units_size(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (fabs(bytes) < 1023.5)
        return formatted("%lld B", llround(bytes));
    size_t unit = 0;
    for (bytes /= 1024; fabs(bytes) >= 1023.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    return three_digits(bytes, units[unit]);
}

struct short_text units_count(double count)
{
    if (!(fabs(count) < 1e24))
        return formatted("%.3g", count);
    struct short_text digits = formatted("%.0f", fabs(round(count))), result = {""};
    char *next = result.text;
    if (round(count) < 0)
        *next++ = '-';
    for (size_t index = 0, length = strlen(digits.text); index < length; index++) {
        if (index > 0 && (length - index) % 3 == 0)
            *next++ = ',';
        *next++ = digits.text[index];
    }
    return result;
}

struct short_text units_duration(double nanoseconds)
{
    double size = fabs(nanoseconds);
    if (size < 999.5)
        return formatted("%lld ns", llround(nanoseconds));
    if (size < 999.5e3)
        return three_digits(nanoseconds / 1e3, "us");
    if (size < 999.5e6)
        return three_digits(nanoseconds / 1e6, "ms");
    if (size < 99.95e9)
        return three_digits(nanoseconds / 1e9, "s");
    const char *sign = nanoseconds < 0 ? "-" : "";
    long long seconds = llround(size / 1e9);
    if (seconds < 3600)
        return formatted("%s%lldm %02llds", sign, seconds / 60, seconds % 60);
    if (seconds < 48 * 3600)
        return formatted("%s%lldh %02lldm", sign, seconds / 3600, seconds / 60 % 60);
    return formatted("%s%lldd %02lldh", sign, seconds / 86400, seconds / 3600 % 24);
}

struct short_text units_percent(double part, double whole)
{
    if (whole == 0)
        return formatted("-");
    double percent = 100 * part / whole;
    if (part == 0 || part == whole)
        return formatted("%.0f%%", fabs(percent));
    if (percent > 0 && percent < 0.05)
        return formatted("<0.1%%");
    return formatted("%.1f%%", percent < 100 ? MIN(percent, 99.9) : percent);
}

const char *units_plural(double count)
{
    return round(count) == 1 ? "" : "s";
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    return typed_size(text, bytes);
}

bool units_parse_duration(const char *text, uint64_t *nanoseconds)
{
    return typed_duration(text, nanoseconds);
}
