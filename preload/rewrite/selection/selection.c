#include "preload/rewrite/selection/selection.h"

#include <fnmatch.h>
#include <locale.h>
#include <string.h>

#include "preload/rewrite/selection/project.h"
#include "preload/rewrite/selection/selection_notes.h"
#include "recorder/base/system_path.h"
#include "recorder/base/typed_text.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"

/* In a multibyte locale fnmatch allocates, and takes a lock that iconv_open holds while it loads a module.
 * The C locale is a constant, which newlocale does not allocate. */
static bool matches(const char *glob, const char *path)
{
    const char *slash = strrchr(path, '/');
    locale_t previous = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    bool found = fnmatch(glob, path, 0) == 0 || (slash && fnmatch(glob, slash + 1, 0) == 0);
    uselocale(previous);
    return found;
}

typedef void glob_visitor(const char *glob, bool has_matched);

/* `visit` may be NULL. */
static bool matches_any(const char *globs, const char *path, glob_visitor *visit)
{
    bool found = false;
    while (*(globs = typed_skip_blanks(globs))) {
        size_t length = strcspn(globs, ","), size = length;
        while (size > 0 && typed_skip_blanks(globs + size - 1) != globs + size - 1)
            size--;
        char *glob = size ? memory_allocate(size + 1) : NULL;
        if (glob) {
            bool has_matched = matches(memcpy(glob, globs, size), path);
            if (visit)
                visit(glob, has_matched);
            found |= has_matched;
            memory_free(glob, size + 1);
        }
        globs += length + (globs[length] == ',');
    }
    return found;
}

bool selection_includes(const char *globs, const char *path, bool is_executable)
{
    const char *project = image_settings.text[SETTING_PROJECT];
    if (globs && !matches_any(globs, path, selection_note_glob))
        return false;
    if (project)
        return !selection_is_runtime(path) && project_built(project, path);
    if (globs)
        return true;
    if (is_executable)
        return true;
    if (!system_path_holds(path))
        return strchr(path, '/');
    if (!selection_is_runtime(path))
        selection_note_skipped(path);
    return false;
}

bool selection_is_runtime(const char *path)
{
    return matches_any("libc.so.*,ld-linux*,linux-vdso*,libunwind*.so*,libZydis.so*", path, NULL);
}
