#include "recorder/store/ring/retention.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "recorder/format/control_word.h"
#include "recorder/format/ring_records.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/first_image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/stream.h"

enum {
    SWEEPS_PER_LIMIT = 64, /* on average, for each limit's worth of ended processes */
    HEADROOM_SHARE = 16,
    SMALL_FILE_BYTES = 16 << 10,
    AGES = 1 << 12
};

/* Two passes over the directory. The first adds up sizes by age, on a scale that is finer for younger files;
 * the second deletes from the age at which the budget ran out. */
struct sweep {
    struct timespec now;
    uint64_t bytes_by_age[AGES];
    uint64_t directory_bytes;  /* of a run's own directory, until they are added to its first file */
    unsigned deleted_from_age; /* AGES in the first pass */
    uint64_t entries[2][512];  /* for the top directory and a run's */
};

/* 64 steps for each doubling of the nanoseconds. */
static unsigned age_of(const struct sweep *sweep, const struct stat *status)
{
    int64_t age = (sweep->now.tv_sec - status->st_mtim.tv_sec) * 1000000000 +
                  (sweep->now.tv_nsec - status->st_mtim.tv_nsec);
    if (age < 64)
        return 0;
    int doublings = 63 - __builtin_clzll((uint64_t)age);
    return (unsigned)doublings * 64 + (unsigned)(age >> (doublings - 6) & 63);
}

static bool has_ended(long file)
{
    struct flock guests = {.l_type = F_RDLCK};
    return os_call(SYS_flock, file, LOCK_SH | LOCK_NB) == 0 &&
           os_call(SYS_fcntl, file, F_GETLK, &guests) == 0 && guests.l_type == F_UNLCK;
}

/* Two sweeps at once may lose a count, so reports say "at least". */
static void count_deletion(long directory)
{
    uint64_t count = 0;
    long file = os_call(SYS_openat, directory, RING_DELETED_FILE,
                        O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (file < 0)
        return;
    os_call(SYS_pread64, file, &count, sizeof count, 0);
    count++;
    if (os_limit(RLIMIT_FSIZE) >= sizeof count)
        os_call(SYS_pwrite64, file, &count, sizeof count, 0);
    os_call(SYS_close, file);
}

/* The id of its first image if the file may be deleted, else 0. */
static uint64_t deletable_image(long directory, const char *name)
{
    long file = os_call(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return 0;
    struct image_status status;
    uint64_t id = has_ended(file) ? first_image_read(file, &status) : 0;
    os_call(SYS_close, file);
    return id && status.identity.max_size ? id : 0;
}

/* Returns whether it deleted the file. */
static bool visit_file(struct sweep *sweep, long directory, const char *name)
{
    struct stat status;
    if (os_call(SYS_newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    unsigned age = age_of(sweep, &status);
    /* There may be thousands of the smallest, so they are added up unopened. */
    if (sweep->deleted_from_age == AGES &&
        (status.st_size <= SMALL_FILE_BYTES || deletable_image(directory, name))) {
        sweep->bytes_by_age[age] +=
            round_up((uint64_t)status.st_size, os_page_size()) + sweep->directory_bytes;
        sweep->directory_bytes = 0;
    }
    uint64_t id = age >= sweep->deleted_from_age ? deletable_image(directory, name) : 0;
    if (!id)
        return false;
    /* Counted first, so that a reader never misses a file without knowing why. */
    count_deletion(directory);
    if (os_call(SYS_unlinkat, directory, name, 0) != 0)
        return false;
    /* Last, or a reader could find a process without its corrections and take that for damage. */
    char corrections[32];
    snprintf(corrections, sizeof corrections, "%016lx" CORRECTIONS_FILE_SUFFIX, id);
    os_call(SYS_unlinkat, directory, corrections, 0);
    return true;
}

static bool is_image_file(const char *name)
{
    size_t size = strlen(name), suffix = strlen(IMAGE_FILE_SUFFIX);
    return size > suffix && strcmp(name + size - suffix, IMAGE_FILE_SUFFIX) == 0;
}

static void visit_directory(struct sweep *sweep, long parent, const char *path, bool is_top)
{
    long directory =
        os_call(SYS_openat, parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (is_top ? 0 : O_NOFOLLOW));
    if (directory < 0)
        return;
    uint64_t files = 0, deleted = 0, *entries = sweep->entries[is_top];
    for (long size; (size = os_call(SYS_getdents64, directory, entries, sizeof sweep->entries[0])) > 0;) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)((const char *)entries + at);
            if (is_image_file(entry->d_name)) {
                files++;
                deleted += visit_file(sweep, directory, entry->d_name);
            } else if (is_top && strncmp(entry->d_name, LATER_RUN_PREFIX, strlen(LATER_RUN_PREFIX)) == 0) {
                sweep->directory_bytes = os_page_size();
                visit_directory(sweep, directory, entry->d_name, false);
                sweep->directory_bytes = 0;
            }
        }
    }
    bool is_emptied = deleted > 0 && deleted == files;
    if (is_emptied)
        os_call(SYS_unlinkat, directory, RING_DELETED_FILE, 0);
    os_call(SYS_close, directory);
    if (is_emptied && !is_top)
        os_call(SYS_unlinkat, parent, path, AT_REMOVEDIR);
}

/* AGES if all fit. One process that fills the budget by itself is kept. */
static unsigned first_age_over_budget(const struct sweep *sweep)
{
    uint64_t total = 0;
    unsigned first = AGES;
    for (unsigned age = 0; age < AGES; age++) {
        bool is_newest = total == 0 && sweep->bytes_by_age[age] <= ring_limit + ring_limit / HEADROOM_SHARE;
        total += sweep->bytes_by_age[age];
        if (first == AGES && sweep->bytes_by_age[age] > 0 && !is_newest &&
            total > ring_limit - ring_limit / HEADROOM_SHARE)
            first = age;
    }
    return total > ring_limit ? first : AGES;
}

void retention_enforce(void)
{
    struct sweep *sweep = memory_allocate(sizeof *sweep);
    if (sweep && os_call(SYS_clock_gettime, CLOCK_REALTIME, &sweep->now) == 0) {
        sweep->deleted_from_age = AGES;
        visit_directory(sweep, AT_FDCWD, image_top_directory, true);
        sweep->deleted_from_age = first_age_over_budget(sweep);
        if (sweep->deleted_from_age < AGES)
            visit_directory(sweep, AT_FDCWD, image_top_directory, true);
    }
    memory_free(sweep, sizeof *sweep);
}

/* Chance takes the place of a counter that all processes would have to share. */
static void enforce_by_chance(uint64_t bytes)
{
    if (os_random() % (ring_limit / SWEEPS_PER_LIMIT) < bytes)
        retention_enforce();
}

void retention_note_start(void)
{
    enforce_by_chance(image_status()->identity.origin == ORIGIN_FIRST ? ring_limit : os_page_size());
}

void retention_note_end(void)
{
    if (ring_is_on())
        enforce_by_chance(output_taken_here() > os_page_size() ? output_taken_here() : 0);
}
