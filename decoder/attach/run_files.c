#include "decoder/attach/run_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/read/store/run_open.h"

enum { DIRECTORY_MODE = 0700, FILE_MODE = 0600, MARKER_MODE = 0644 };

static uint64_t new_id(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int() | 1;
}

static bool cannot_write(const char *path, struct error *error)
{
    return error_set(error, "cannot write to %s: %s; choose another directory with -o", path,
                     g_strerror(errno));
}

/* Its children can then make files of their own. If this fails, they share its file. */
static bool give_to_user_of(const struct target *target, const char *path)
{
    return geteuid() == 0 && lchown(path, (uid_t)proc_status_number(target->tid, "Uid", 0),
                                    (gid_t)proc_status_number(target->tid, "Gid", 0)) == 0;
}

static char *path_in(const struct run_files *run, const char *name)
{
    return g_build_filename(run->directory, name, NULL);
}

static int make_marker(const struct run_files *run, const char *name)
{
    g_autofree char *path = path_in(run, name);
    unlink(path);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, MARKER_MODE);
}

static void remove_marker(const struct run_files *run, const char *name)
{
    g_autofree char *path = path_in(run, name);
    unlink(path);
}

bool run_files_open(struct run_files *run, const char *top, const struct target *first, struct error *error)
{
    *run = (struct run_files){
        .top = g_canonicalize_filename(top, NULL), .id = new_id(), .lock = -1, .marker = -1};
    bool is_new = !g_file_test(run->top, G_FILE_TEST_EXISTS);
    if (g_mkdir_with_parents(run->top, DIRECTORY_MODE) != 0)
        return cannot_write(top, error);
    run->has_made_top = is_new;
    if ((run->lock = open(run->top, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return cannot_write(top, error);
    flock(run->lock, LOCK_EX);
    run->number = run_next_number(run->top);
    run->directory = run->number ? g_strdup_printf("%s/" LATER_RUN_PREFIX "%u", run->top, run->number)
                                 : g_strdup(run->top);
    if (run->number && mkdir(run->directory, DIRECTORY_MODE) != 0)
        return cannot_write(top, error);
    if ((run->marker = make_marker(run, ATTACHED_FILE)) < 0)
        return cannot_write(top, error);
    if (is_new || run->number)
        give_to_user_of(first, run->directory);
    return true;
}

void run_files_note_left_out(const struct run_files *run, const char *reason)
{
    dprintf(run->marker, "%s\n", reason);
}

static void unlock(struct run_files *run)
{
    if (run->lock >= 0)
        close(run->lock);
    run->lock = -1;
}

void run_files_close(struct run_files *run)
{
    if (!run->has_image && run->directory) {
        remove_marker(run, ATTACHED_FILE);
        if (run->number)
            rmdir(run->directory);
    }
    if (!run->has_image && run->has_made_top)
        rmdir(run->top);
    if (run->marker >= 0)
        close(run->marker);
    unlock(run);
    g_free(run->top);
    g_free(run->directory);
}

bool handed_file_open(struct handed_file *file, struct run_files *run, const struct target *target,
                      struct error *error)
{
    *file = (struct handed_file){.run = run, .image_id = new_id(), .descriptors = {-1, -1}};
    file->path = g_strdup_printf("%s/%d-%016" PRIx64 IMAGE_FILE_SUFFIX, run->directory,
                                 proc_innermost_pid(target->pid), file->image_id);
    file->unpublished_path = g_strconcat(file->path, ".new", NULL);
    int first = file->descriptors[0] =
        open(file->unpublished_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    /* Not by its name again, which the directory's owner could have turned to another file by now. */
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", first);
    struct stat directory;
    if (first < 0 || flock(first, LOCK_EX) != 0 ||
        (file->descriptors[1] = open(again, O_RDWR | O_CLOEXEC)) < 0 || stat(run->directory, &directory) != 0)
        return cannot_write(run->directory, error);
    return geteuid() != 0 || directory.st_uid == 0 ||
           fchown(first, directory.st_uid, directory.st_gid) == 0 || cannot_write(run->directory, error);
}

bool handed_file_publish(struct handed_file *file, struct error *error)
{
    int marker = make_marker(file->run, ATTACHING_FILE);
    file->is_published = marker >= 0 && close(marker) == 0 && rename(file->unpublished_path, file->path) == 0;
    return file->is_published || cannot_write(file->run->directory, error);
}

void handed_file_close(struct handed_file *file, bool is_kept)
{
    if (is_kept) {
        file->run->has_image = true;
        unlock(file->run);
    } else if (file->descriptors[0] >= 0) {
        unlink(file->is_published ? file->path : file->unpublished_path);
    }
    remove_marker(file->run, ATTACHING_FILE);
    for (size_t i = 0; i < G_N_ELEMENTS(file->descriptors); i++)
        if (file->descriptors[i] >= 0)
            close(file->descriptors[i]);
    g_free(file->path);
    g_free(file->unpublished_path);
}
