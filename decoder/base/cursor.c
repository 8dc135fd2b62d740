#include "decoder/base/cursor.h"

#include <glib.h>
#include <stdarg.h>

bool error_at(const struct cursor *cursor, const char *format, ...)
{
    if (!cursor->error)
        return false;
    va_list values;
    va_start(values, format);
    g_autofree char *what = g_strdup_vprintf(format, values);
    va_end(values);
    return error_set(cursor->error, "offset %zu: %s", cursor_offset(cursor), what);
}
