#include "recorder/store/file/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

#include "recorder/base/prefix.h"
#include "recorder/format/file.h"
#include "recorder/os/entries.h"
#include "recorder/os/os.h"

enum {
    DIRECTORY_MODE = 0700,
    LOCK_ATTEMPTS = 200, /* a millisecond apart: someone else's lock must not hang the target */
    NAME_ATTEMPTS = 1000
};

struct survey {
    uint32_t wanted_pid;
    bool has_images;
    uint32_t last_run;
    uint64_t run_id, image_id; /* of the wanted process; 0 if it is not here */
};

static int fitted(int length)
{
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int directory_make_absolute(const char *path, char *absolute)
{
    if (*path == '/')
        return fitted(snprintf(absolute, PATH_MAX, "%s", path));
    long size = os_call(SYS_getcwd, absolute, PATH_MAX);
    if (size < 0 || *absolute != '/')
        return size < 0 ? (int)size : -ENOENT;
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    int length = absolute[1] ? (int)size - 1 : 0;
    return fitted(length + snprintf(absolute + length, (size_t)(PATH_MAX - length), "/%s", path));
}

int directory_of_run(const char *top, uint32_t run_number, char *path)
{
    return fitted(run_number ? snprintf(path, PATH_MAX, "%s/" LATER_RUN_PREFIX "%u", top, run_number)
                             : snprintf(path, PATH_MAX, "%s", top));
}

static int make_one(const char *path)
{
    return (int)os_call(SYS_mkdirat, AT_FDCWD, path, DIRECTORY_MODE);
}

static int make_with_parents(char *path)
{
    int error = make_one(path);
    if (error != -ENOENT)
        return error;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        error = make_one(path);
        *slash = '/';
        if (error && error != -EEXIST)
            return error;
    }
    return make_one(path);
}

static int open_directory(const char *path)
{
    return (int)os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Not strtoul, which needs a locale that is not there yet. */
static uint64_t read_number(const char **text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    for (const char *digit; (digit = memchr(digits, **text, base)); ++*text)
        value = value * base + (uint64_t)(digit - digits);
    return value;
}

static void note_if_alive(int directory, const char *name, uint64_t image_id, struct survey *survey)
{
    long file = os_call(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    struct file_header header;
    if (os_call(SYS_flock, file, LOCK_SH | LOCK_NB) == -EWOULDBLOCK &&
        os_call(SYS_pread64, file, &header, sizeof header, 0) == sizeof header) {
        survey->run_id = header.run_id;
        survey->image_id = image_id;
    }
    os_call(SYS_close, file);
}

static void survey_entry(int directory, const char *name, struct survey *survey)
{
    const char *next = name;
    if (starts_with(name, LATER_RUN_PREFIX)) {
        next += strlen(LATER_RUN_PREFIX);
        uint64_t number = read_number(&next, 10);
        if (!*next && number > survey->last_run && number < INT_MAX)
            survey->last_run = (uint32_t)number;
        return;
    }
    uint64_t pid = read_number(&next, 10);
    next += *next == '-';
    uint64_t image_id = read_number(&next, 16);
    if (strcmp(next, IMAGE_FILE_SUFFIX) != 0)
        return;
    survey->has_images = true;
    if (pid && pid == survey->wanted_pid)
        note_if_alive(directory, name, image_id, survey);
}

static int survey_directory(int directory, struct survey *survey)
{
    static uint64_t buffer[512];
    struct entries entries = ENTRIES_IN(directory, buffer);
    for (const char *name; (name = entries_next(&entries));)
        survey_entry(directory, name, survey);
    return (int)entries.size;
}

static int take_later_run(const char *top, uint32_t last_run, struct directory_claim *claim, char *path)
{
    int error = -EEXIST;
    claim->run_number = last_run ? last_run : 1;
    for (int attempt = 0; error == -EEXIST && attempt < NAME_ATTEMPTS; attempt++)
        if (!(error = directory_of_run(top, ++claim->run_number, path)))
            error = make_one(path);
    return error;
}

int directory_claim(char *top, struct directory_claim *claim, char *path)
{
    int error = make_with_parents(top);
    *claim = (struct directory_claim){.lock = open_directory(top)};
    if (claim->lock < 0)
        return error && error != -EEXIST ? error : claim->lock;
    const struct timespec pause = {.tv_nsec = 1000000};
    for (int i = 0; i < LOCK_ATTEMPTS && os_call(SYS_flock, claim->lock, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;
         i++)
        os_call(SYS_nanosleep, &pause, NULL);
    struct survey survey = {0};
    if ((error = survey_directory(claim->lock, &survey)))
        return error;
    if (survey.has_images || survey.last_run)
        return take_later_run(top, survey.last_run, claim, path);
    return directory_of_run(top, 0, path);
}

void directory_release(const struct directory_claim *claim)
{
    if (claim->lock >= 0)
        os_call(SYS_close, claim->lock);
}

static void survey_path(const char *path, struct survey *survey)
{
    int directory = open_directory(path);
    if (directory >= 0) {
        survey_directory(directory, survey);
        os_call(SYS_close, directory);
    }
}

bool directory_find_process(const char *top, uint32_t pid, uint32_t *run_number, uint64_t *run_id,
                            uint64_t *image_id)
{
    static char newest[PATH_MAX];
    struct survey survey = {.wanted_pid = pid};
    survey_path(top, &survey);
    *run_number = survey.image_id ? 0 : survey.last_run;
    if (*run_number && directory_of_run(top, *run_number, newest) == 0)
        survey_path(newest, &survey);
    *run_id = survey.run_id;
    *image_id = survey.image_id;
    return survey.image_id != 0;
}
