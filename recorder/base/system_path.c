#include "recorder/base/system_path.h"

#include <string.h>

#include "recorder/base/prefix.h"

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
