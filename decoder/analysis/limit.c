#include "decoder/analysis/limit.h"

#include <math.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"

static bool parse_number(const char *text, const char *unit, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end != text && isfinite(*value) && strcmp(end, unit) == 0;
}

static bool parse_value(struct limit *limit, const char *text, const char *field)
{
    if (parse_number(text, "", &limit->value))
        return true;
    limit->is_percent = parse_number(text, "%", &limit->value);
    if (limit->is_percent)
        return true;
    uint64_t value = 0;
    bool is_size = strstr(field, "bytes") || strstr(field, "growth");
    if (g_str_has_suffix(field, "_ns") ? units_parse_duration(text, &value)
                                       : is_size && units_parse_size(text, &value)) {
        limit->value = (double)value;
        return true;
    }
    return false;
}

static bool find_field(struct limit *limit, const char *name, const char *const *fields, struct error *error)
{
    for (limit->field = 0; fields[limit->field]; limit->field++)
        if (strcmp(fields[limit->field], name) == 0)
            return true;
    const char *nearest = text_nearest(name, fields);
    if (nearest)
        return error_set(error, "--fail-if: there is no field '%s'. Did you mean '%s'?", name, nearest);
    g_autofree char *known = g_strjoinv(", ", (char **)fields);
    return error_set(error, "--fail-if: there is no field '%s'. The fields are %s.", name, known);
}

bool limit_parse(struct limit *limit, const char *text, const char *const *fields, struct error *error)
{
    const char *sign = strpbrk(text, "<>");
    if (!sign)
        return error_set(error, "--fail-if: '%s' has no > or <. Quote the condition, as in '%s>0'.", text,
                         fields[0]);
    *limit = (struct limit){.is_below = *sign == '<', .or_equal = sign[1] == '='};
    g_autofree char *name = g_strndup(text, (size_t)(sign - text));
    g_autofree char *value = g_strdup(sign + 1 + limit->or_equal);
    if (!find_field(limit, g_strstrip(name), fields, error))
        return false;
    return parse_value(limit, g_strstrip(value), name) ||
           error_set(error, "--fail-if: '%s' is not a value for %s", value, name);
}

bool limit_is_passed(const struct limit *limit, double value)
{
    if (value == limit->value)
        return limit->or_equal;
    return (value < limit->value) == limit->is_below;
}
