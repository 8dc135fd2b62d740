#include "recorder/base/system_path.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool system_path_holds(const char *path)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/libexec/", "/bin/", "/sbin/"};
    if (starts_with(path, "/usr/"))
        path += strlen("/usr");
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (starts_with(path, folders[i]))
            return true;
    return false;
}
