#include "recorder/base/python_path.h"

#include <stdbool.h>
#include <string.h>

#include "recorder/base/prefix.h"

/* lib/python3.11/, lib64/python3.14t/ or lib/python311.zip/ */
static bool is_standard_folder(const char *rest)
{
    if (!starts_with(rest, "/lib/python3") && !starts_with(rest, "/lib64/python3"))
        return false;
    char next = strchr(rest, '3')[1];
    return next == '.' || (next >= '0' && next <= '9');
}

enum python_path_kind python_path_kind_of(const char *path)
{
    if (starts_with(path, "<frozen "))
        return PYTHON_PATH_STANDARD;
    if (starts_with(path, "<"))
        return starts_with(path, "<stdin") || starts_with(path, "<python-input") ||
                       starts_with(path, "<ipython-input")
                   ? PYTHON_PATH_OWN
                   : PYTHON_PATH_TEXT;
    enum python_path_kind kind = PYTHON_PATH_OWN;
    for (const char *rest = path; (rest = strchr(rest, '/')); rest++) {
        if (starts_with(rest, "/site-packages/") || starts_with(rest, "/dist-packages/"))
            return PYTHON_PATH_PACKAGE;
        if (is_standard_folder(rest))
            kind = PYTHON_PATH_STANDARD;
    }
    return kind;
}
