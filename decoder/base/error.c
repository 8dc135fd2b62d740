#include "decoder/base/error.h"

#include <glib.h>
#include <stdarg.h>

bool error_set(struct error *error, const char *format, ...)
{
    /* Formatted apart, as an argument may be the old message. */
    struct error formatted;
    va_list values;
    va_start(values, format);
    g_vsnprintf(formatted.message, sizeof formatted.message, format, values);
    va_end(values);
    g_strlcpy(error->message, formatted.message, sizeof error->message);
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *context = g_strdup_vprintf(format, values);
    va_end(values);
    return error_set(error, "%s: %s", context, error->message);
}
