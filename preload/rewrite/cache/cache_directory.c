#include "preload/rewrite/cache/cache_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "recorder/os/entries.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"

#define MOST_BYTES (UINT64_C(2) << 30)

enum { NAME_SIZE = 64, DIRECTORY_MODE = 0700, SHARE_OF_FREE_SPACE = 8 };

struct survey {
    uint64_t bytes;
    time_t oldest_time;
    char oldest[NAME_SIZE]; /* empty if there is no file */
};

static bool is_private(long file, struct stat *status)
{
    return os_call(SYS_newfstatat, file, "", status, AT_EMPTY_PATH) == 0 &&
           status->st_uid == os_call(SYS_geteuid) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static const char *find_obstacle(long directory)
{
    struct stat status;
    struct statfs disk;
    if (os_call(SYS_geteuid) < 0 || os_call(SYS_newfstatat, directory, "", &status, AT_EMPTY_PATH) != 0)
        return "the program is not allowed to ask whose it is";
    if (!is_private(directory, &status))
        return "another user may write to it";
    if (os_call(SYS_fstatfs, directory, &disk) == 0 && disk.f_flags & ST_NOEXEC)
        return "its file system does not allow code to run";
    return NULL;
}

static void note_obstacle(const char *outcome, const char *obstacle)
{
    static bool has_told;
    if (!has_told)
        problem_note(false, "the cache %s %s, as %s", image_settings.text[SETTING_CACHE], outcome, obstacle);
    has_told = true;
}

long cache_directory_open(void)
{
    const char *path = image_settings.text[SETTING_CACHE];
    os_call(SYS_mkdirat, AT_FDCWD, path, DIRECTORY_MODE);
    long directory = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *obstacle = directory < 0 ? "it cannot be made or opened" : find_obstacle(directory);
    if (!obstacle)
        return directory;
    note_obstacle("was not used", obstacle);
    if (directory >= 0)
        os_call(SYS_close, directory);
    return -EACCES;
}

static void write_name(char text[NAME_SIZE], struct cache_name name)
{
    snprintf(text, NAME_SIZE, "%016lx-%u" CACHE_FILE_SUFFIX, name.key, name.variant);
}

long cache_directory_open_file(long directory, struct cache_name name, struct stat *status)
{
    char text[NAME_SIZE];
    write_name(text, name);
    long file = os_call(SYS_openat, directory, text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0 || (is_private(file, status) && S_ISREG(status->st_mode)))
        return file;
    os_call(SYS_close, file);
    return -EACCES;
}

void cache_directory_note_use(long file)
{
    os_call(SYS_utimensat, file, NULL, NULL, 0);
}

/* The directory may hold other files, which are not ours to delete. */
static void survey_file(long directory, const char *name, struct survey *survey)
{
    size_t length = strlen(name);
    struct stat status;
    if (length < strlen(CACHE_FILE_SUFFIX) || length >= NAME_SIZE ||
        strcmp(name + length - strlen(CACHE_FILE_SUFFIX), CACHE_FILE_SUFFIX) != 0 ||
        os_call(SYS_newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    survey->bytes += (uint64_t)status.st_size;
    if (*survey->oldest && survey->oldest_time <= status.st_mtime)
        return;
    survey->oldest_time = status.st_mtime;
    memcpy(survey->oldest, name, length + 1);
}

static bool survey_files(long directory, struct survey *survey)
{
    static uint64_t buffer[512];
    struct entries entries = ENTRIES_IN(directory, buffer);
    if (os_call(SYS_lseek, directory, 0, SEEK_SET) != 0)
        return false;
    for (const char *name; (name = entries_next(&entries));)
        survey_file(directory, name, survey);
    return entries.size == 0;
}

/* NULL, or why there is none. The program and the recording may need the same disk. */
static const char *make_room(long directory, uint64_t size)
{
    struct statfs disk;
    int error = output_check_size_limit(size);
    if (error == -EFBIG)
        return "the program's limit on the size of files is too low";
    if (error || os_call(SYS_fstatfs, directory, &disk) != 0)
        return "the room for it cannot be checked";
    if (size > MOST_BYTES)
        return "the module is larger than the cache may be";
    if (size > disk.f_bavail * (uint64_t)disk.f_frsize / SHARE_OF_FREE_SPACE)
        return "its disk has too little room";
    struct survey survey;
    do {
        survey = (struct survey){0};
        if (!survey_files(directory, &survey))
            return "it cannot be listed";
        if (survey.bytes + size <= MOST_BYTES)
            return NULL;
    } while (os_call(SYS_unlinkat, directory, survey.oldest, 0) == 0);
    return "it is full, and its oldest file cannot be deleted";
}

/* The draft of a process that was killed is replaced by the next. If there are no locks, two may rename each
 * other's; readers then find a file unfinished, or with the wrong key. */
static bool write_draft(long directory, const char *name, bool (*write)(long file, void *context),
                        void *context)
{
    static const char draft[] = "draft" CACHE_FILE_SUFFIX;
    os_call(SYS_unlinkat, directory, draft, 0);
    long file =
        os_call(SYS_openat, directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_FILE_MODE);
    if (file < 0)
        return false;
    os_call(SYS_fchmod, file, OUTPUT_FILE_MODE);
    bool is_written = write(file, context);
    if (os_call(SYS_close, file) == 0 && is_written &&
        os_call(SYS_renameat, directory, draft, directory, name) == 0)
        return true;
    os_call(SYS_unlinkat, directory, draft, 0);
    return false;
}

void cache_directory_store(long directory, struct cache_name name, uint64_t size,
                           bool (*write)(long file, void *context), void *context)
{
    char text[NAME_SIZE];
    write_name(text, name);
    if (os_call(SYS_flock, directory, LOCK_EX | LOCK_NB) == -EWOULDBLOCK)
        return;
    const char *obstacle = make_room(directory, size);
    if (obstacle || !write_draft(directory, text, write, context))
        note_obstacle("did not take a module", obstacle ?: "it cannot be written");
    /* Closing would not do, if another thread has forked meanwhile. */
    os_call(SYS_flock, directory, LOCK_UN);
}
