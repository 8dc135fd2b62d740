#include "recorder/store/ring/retention.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "recorder/base/prefix.h"
#include "recorder/format/ring_records.h"
#include "recorder/os/entries.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/first_image.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/whole_file.h"
#include "recorder/store/ring/deletion.h"
#include "recorder/store/ring/stream.h"

enum {
    SWEEPS_PER_LIMIT = 64, /* on average, for each limit's worth of ended processes */
    HEADROOM_SHARE = 16,
    SMALL_FILE_BYTES = 16 << 10,
    AGES = 1 << 12,
    LEASE_SECONDS = 10
};

/* Two passes over the directory. The first adds up sizes by age, on a scale that is finer for younger files;
 * the second deletes from the age at which the budget ran out. */
struct sweep {
    struct timespec now;
    uint64_t bytes_by_age[AGES];
    unsigned deleted_from_age; /* AGES in the first pass */
    uint64_t entries[2][512];  /* for the top directory and a run's */
};

/* Of one run's directory. */
struct visit {
    long directory;
    bool is_top;
    uint64_t files;
    uint64_t shared_bytes; /* they count as part of its youngest file */
    unsigned youngest;
    struct deletion deletion;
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

/* The space of packed counters has been given back, and leaves holes. */
static uint64_t disk_bytes(const struct stat *status)
{
    uint64_t size = round_up((uint64_t)status->st_size, os_page_size()),
             blocks = round_up((uint64_t)status->st_blocks * S_BLKSIZE, os_page_size());
    return blocks && blocks < size ? blocks : size;
}

static void visit_image_file(struct sweep *sweep, struct visit *visit, const char *name,
                             const struct stat *status)
{
    unsigned age = age_of(sweep, status);
    visit->files++;
    /* There may be thousands of the smallest, so they are added up unopened. */
    if (sweep->deleted_from_age == AGES &&
        (disk_bytes(status) <= SMALL_FILE_BYTES || deletable_image(visit->directory, name))) {
        sweep->bytes_by_age[age] += disk_bytes(status);
        visit->youngest = age < visit->youngest ? age : visit->youngest;
    }
    uint64_t id = age >= sweep->deleted_from_age ? deletable_image(visit->directory, name) : 0;
    if (id)
        deletion_add(&visit->deletion, name, id);
}

static bool has_suffix(const char *name, const char *suffix)
{
    size_t size = strlen(name), suffix_size = strlen(suffix);
    return size > suffix_size && strcmp(name + size - suffix_size, suffix) == 0;
}

/* What serves all the images of a run, and goes with the last. */
static bool is_shared_file(const char *name)
{
    return has_suffix(name, LAYOUT_FILE_SUFFIX) || has_suffix(name, WHOLE_FILE_DRAFT_SUFFIX) ||
           strcmp(name, RING_TOTALS_FILE) == 0;
}

static void visit_later_run(struct sweep *sweep, long top, const char *name);

static void visit_entry(struct sweep *sweep, struct visit *visit, const char *name)
{
    struct stat status;
    bool is_image = has_suffix(name, IMAGE_FILE_SUFFIX);
    if (visit->is_top && starts_with(name, LATER_RUN_PREFIX) && !is_image)
        visit_later_run(sweep, visit->directory, name);
    else if (!(is_image || is_shared_file(name)) || deletion_is_refused(&visit->deletion) ||
             os_call(SYS_newfstatat, visit->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    else if (is_image)
        visit_image_file(sweep, visit, name, &status);
    else
        visit->shared_bytes += disk_bytes(&status);
}

static void count_image_file(struct sweep *sweep, struct visit *visit, const char *name)
{
    (void)sweep;
    visit->files += has_suffix(name, IMAGE_FILE_SUFFIX);
}

static void remove_shared_file(struct sweep *sweep, struct visit *visit, const char *name)
{
    (void)sweep;
    if (is_shared_file(name) || strcmp(name, RING_DELETED_FILE) == 0)
        os_call(SYS_unlinkat, visit->directory, name, 0);
}

static void for_each_entry(struct sweep *sweep, struct visit *visit,
                           void (*step)(struct sweep *, struct visit *, const char *))
{
    struct entries entries = ENTRIES_IN(visit->directory, sweep->entries[visit->is_top]);
    os_call(SYS_lseek, visit->directory, 0, SEEK_SET);
    for (const char *name; (name = entries_next(&entries));)
        step(sweep, visit, name);
}

/* Looks again, as a process that has started meanwhile needs the run's layouts. */
static bool has_no_image(struct sweep *sweep, struct visit *visit)
{
    visit->files = 0;
    for_each_entry(sweep, visit, count_image_file);
    return visit->files == 0;
}

/* Returns whether it has emptied it. */
static bool visit_directory(struct sweep *sweep, long directory, bool is_top)
{
    struct visit visit = {.directory = directory,
                          .is_top = is_top,
                          .youngest = AGES,
                          .shared_bytes = is_top ? 0 : os_page_size(),
                          .deletion.directory = directory};
    for_each_entry(sweep, &visit, visit_entry);
    if (visit.youngest < AGES)
        sweep->bytes_by_age[visit.youngest] += visit.shared_bytes;
    uint64_t deleted = deletion_finish(&visit.deletion);
    bool is_emptied = deleted > 0 && deleted == visit.files && has_no_image(sweep, &visit);
    if (is_emptied)
        for_each_entry(sweep, &visit, remove_shared_file);
    return is_emptied;
}

static void visit_later_run(struct sweep *sweep, long top, const char *name)
{
    long directory = os_call(SYS_openat, top, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    if (directory < 0)
        return;
    bool is_emptied = visit_directory(sweep, directory, false);
    os_call(SYS_close, directory);
    if (is_emptied)
        os_call(SYS_unlinkat, top, name, AT_REMOVEDIR);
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

/* Sweeps side by side slow each other, so that the children of a server can start faster than they end. A
 * sweeper locks the byte of the directory whose offset is the time. So its lease ends with it, or runs out if
 * it is stopped. */
static bool take_lease(long top, time_t now)
{
    struct flock others = {.l_type = F_WRLCK, .l_start = now - LEASE_SECONDS, .l_len = 2L * LEASE_SECONDS};
    if (os_call(SYS_fcntl, top, F_OFD_GETLK, &others) == 0 && others.l_type != F_UNLCK)
        return false;
    const struct flock own = {.l_type = F_RDLCK, .l_start = now, .l_len = 1};
    os_call(SYS_fcntl, top, F_OFD_SETLK, &own);
    return true;
}

static void sweep_top(long top, struct timespec now)
{
    struct sweep *sweep = memory_allocate(sizeof *sweep);
    if (!sweep)
        return;
    sweep->now = now;
    sweep->deleted_from_age = AGES;
    visit_directory(sweep, top, true);
    sweep->deleted_from_age = first_age_over_budget(sweep);
    if (sweep->deleted_from_age < AGES)
        visit_directory(sweep, top, true);
    memory_free(sweep, sizeof *sweep);
}

void retention_enforce(void)
{
    long top = os_call(SYS_openat, AT_FDCWD, image_top_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return;
    struct timespec now;
    if (os_call(SYS_clock_gettime, CLOCK_REALTIME, &now) == 0 && take_lease(top, now.tv_sec)) {
        sweep_top(top, now);
        /* A child that another thread has forked meanwhile shares the lock. */
        const struct flock all = {.l_type = F_UNLCK};
        os_call(SYS_fcntl, top, F_OFD_SETLK, &all);
    }
    os_call(SYS_close, top);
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
