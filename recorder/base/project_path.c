#include "recorder/base/project_path.h"

#include <string.h>

#include "recorder/base/prefix.h"

const char *project_path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

static const char *next_part(const char *part)
{
    const char *slash = strchr(part, '/');
    return slash ? slash + 1 : NULL;
}

bool project_path_is_fetched(const char *relative)
{
    for (const char *part = relative; part; part = next_part(part))
        if ((*part == '.' && !starts_with(part, ".libs/")) || starts_with(part, "node_modules/") ||
            starts_with(part, "site-packages/"))
            return true;
    return false;
}

bool project_path_is_scaffolding(const char *path)
{
    static const char *const prefixes[] = {"CompilerIdC/",   "CompilerIdCXX/", "CMakeDetermineCompilerABI_",
                                           "CMakeScratch/",  "CheckTypeSize/", "CMakeTmp/",
                                           "meson-private/", "build-script-",  "build_script_",
                                           "rustdoctest"};
    for (const char *part = path; part; part = next_part(part)) {
        for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
            if (starts_with(part, prefixes[i]))
                return true;
        if (strcmp(part, "conftest") == 0)
            return true;
    }
    return false;
}
