#include "preload/rewrite/selection/project.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/rewrite/selection/debug_sources.h"
#include "recorder/base/checksum.h"
#include "recorder/base/project_path.h"
#include "recorder/base/system_path.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum { REMEMBERED_FOLDERS = 512 };

/* Too large for a thread's stack. */
struct inquiry {
    const char *project;
    struct stat project_status;
    uint32_t other_folders[REMEMBERED_FOLDERS]; /* checksums of those that are not in the project */
    char path[PATH_MAX], real[PATH_MAX];
    struct debug_file file;
};

static bool find(const char *path, struct stat *status)
{
    return os_call(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* An absolute part replaces the path. False if the result is too long. */
static bool append(char *path, const char *part)
{
    size_t length = *part == '/' ? 0 : strlen(path), size = strlen(part) + 1;
    if (length + 1 + size > PATH_MAX)
        return false;
    if (length > 0 && *part)
        path[length++] = '/';
    memcpy(path + length, part, size);
    return true;
}

static void cut_last_part(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        slash[slash == path] = 0;
}

/* Takes "." and ".." out of an absolute path, by its letters alone. */
static void remove_dots(char *path)
{
    char *end = path;
    for (const char *part = path; *(part += strspn(part, "/"));) {
        size_t size = strcspn(part, "/");
        if (size == 2 && part[0] == '.' && part[1] == '.') {
            while (end > path && *--end != '/')
                continue;
        } else if (size != 1 || part[0] != '.') {
            *end++ = '/';
            end = (char *)memmove(end, part, size) + size;
        }
        part += size;
    }
    *end = 0;
}

/* By climbing, as the project and its sources may each be named through a link or a mount. */
static bool folder_is_inside(struct inquiry *inquiry, const char *folder)
{
    struct stat status, below = {0};
    if (!inquiry->project_status.st_ino)
        find(inquiry->project, &inquiry->project_status);
    for (bool fits = append(inquiry->real, folder); fits && find(inquiry->real, &status);
         fits = append(inquiry->real, "..")) {
        if (is_same_file(&status, &inquiry->project_status))
            return true;
        if (is_same_file(&status, &below))
            break;
        below = status;
    }
    /* The folder of a build may be gone by the time that its programs run. */
    append(inquiry->real, folder);
    remove_dots(inquiry->real);
    return append(inquiry->real, ".") && project_path_below(inquiry->real, inquiry->project);
}

static bool is_fetched_source(const char *path)
{
    return strstr(path, "cargo/registry/") || strstr(path, "/.cargo/git/");
}

static bool source_is_inside(const struct debug_source *source, void *context)
{
    struct inquiry *inquiry = context;
    char *path = inquiry->path;
    struct stat status;
    if (!append(path, inquiry->project) || !append(path, source->build_folder) ||
        !append(path, source->folder) || !append(path, source->name) || is_fetched_source(path))
        return false;
    /* -ffile-prefix-map=$PWD=. leaves paths that are relative to the project, or to some other. */
    if (*source->build_folder != '/' && *source->folder != '/' && *source->name != '/')
        return find(path, &status);
    cut_last_part(path);
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, path, strlen(path));
    uint32_t *remembered = &inquiry->other_folders[checksum % REMEMBERED_FOLDERS];
    if (*remembered == checksum)
        return false;
    *remembered = checksum;
    return folder_is_inside(inquiry, path);
}

/* A program that was built in another copy of the tree, or whose paths were mapped to an absolute folder. */
static bool was_built_in_absent_folder(const struct debug_source *source, void *unused)
{
    (void)unused;
    struct stat status;
    return !project_path_below(source->build_folder, "/rustc") &&
           !project_path_below(source->build_folder, "/rust") && !find(source->build_folder, &status);
}

/* Takes the file that objcopy split from the module in its place, if that is where debuggers look first. */
static void follow_debug_link(struct inquiry *inquiry, const char *module_file)
{
    static const char *const folders[] = {"", ".debug"};
    struct reader link = inquiry->file.link;
    const char *name = debug_file_string(&link);
    for (size_t i = 0; name && i < sizeof folders / sizeof *folders; i++) {
        struct debug_file linked;
        if (!append(inquiry->path, module_file))
            return;
        cut_last_part(inquiry->path);
        if (append(inquiry->path, folders[i]) && append(inquiry->path, name) &&
            debug_file_open(&linked, inquiry->path)) {
            debug_file_close(&inquiry->file);
            inquiry->file = linked;
            return;
        }
    }
}

static bool lies_in_project(struct inquiry *inquiry, const char *module_file)
{
    const char *relative = project_path_below(module_file, inquiry->project);
    if (relative)
        return !project_path_is_fetched(relative);
    if (system_path_holds(module_file) || !append(inquiry->path, module_file))
        return false;
    cut_last_part(inquiry->path);
    return folder_is_inside(inquiry, inquiry->path);
}

static bool inquire(struct inquiry *inquiry, const char *module_file)
{
    struct debug_file *file = &inquiry->file;
    bool is_systems = system_path_holds(module_file);
    if (!debug_file_open(file, module_file))
        return !is_systems;
    if (!reader_has_more(&file->info) && !is_systems)
        follow_debug_link(inquiry, module_file);
    /* Without -g, a build leaves its symbols. A tool that was fetched has none, and a macro of Rust's is the
     * compiler's plugin. */
    if (!reader_has_more(&file->info) && !file->is_opaque)
        return reader_has_more(&file->symbols) && !reader_has_more(&file->rust_metadata) &&
               lies_in_project(inquiry, module_file);
    enum debug_search search = debug_sources_search(file, source_is_inside, inquiry);
    if (search != DEBUG_SOURCE_ABSENT)
        return search == DEBUG_SOURCE_FOUND || !is_systems;
    return lies_in_project(inquiry, module_file) &&
           debug_sources_search(file, was_built_in_absent_folder, NULL) == DEBUG_SOURCE_FOUND;
}

bool project_built(const char *project, const char *module_file)
{
    if (*module_file != '/' ||
        project_path_is_scaffolding(project_path_below(module_file, project) ?: module_file))
        return false;
    struct inquiry *inquiry = memory_allocate(sizeof *inquiry);
    if (!inquiry)
        return !system_path_holds(module_file);
    inquiry->project = project;
    bool was_built = inquire(inquiry, module_file);
    debug_file_close(&inquiry->file);
    memory_free(inquiry, sizeof *inquiry);
    return was_built;
}
