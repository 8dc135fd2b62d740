#include "recorder/store/file/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "recorder/state/image.h"

enum {
    /* Higher would be safer still, but every fork copies the table up to the highest descriptor. */
    PREFERRED_NUMBER = 4096,
    HIGHEST_NUMBER = 32000, /* for a target that has asked for that many */
    NUMBERS_NEEDED = 8,
    MOST_KEPT = 3, /* the file, statm and smaps */
    FIRST_AFTER_STANDARD = 3
};

_Atomic int descriptor_kept = -1;

static struct {
    dev_t device;
    ino_t inode;
    const char *path;
    uint64_t locked_offset; /* 0 if this image holds no lock */
} file;

/* Held while the descriptor is in use. Writes to one file take turns in the kernel anyway. */
static struct os_lock in_use;

static _Atomic unsigned lent_count;
static _Atomic uint64_t preferred_number = PREFERRED_NUMBER;

/* A copy at `lowest` or just above, wherever the soft limit is. */
static long copy_from(int descriptor, int command, uint64_t lowest, struct rlimit limit)
{
    uint64_t needed = lowest + NUMBERS_NEEDED < limit.rlim_max ? lowest + NUMBERS_NEEDED : limit.rlim_max;
    bool raises = needed > limit.rlim_cur;
    if (lowest >= needed || (raises && os_call(SYS_prlimit64, 0, RLIMIT_NOFILE,
                                               (&(struct rlimit){needed, limit.rlim_max}), NULL) < 0))
        return -EMFILE;
    long copy = os_call(SYS_fcntl, descriptor, command, lowest);
    if (raises)
        os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    return copy;
}

int descriptor_copy_above(int descriptor, uint64_t new_limit)
{
    struct rlimit limit;
    if ((uint64_t)descriptor >= new_limit || os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) < 0)
        return -EMFILE;
    uint64_t lowest = new_limit < HIGHEST_NUMBER ? new_limit : HIGHEST_NUMBER;
    if (lowest + MOST_KEPT > limit.rlim_max)
        lowest = limit.rlim_max - MOST_KEPT;
    if ((uint64_t)descriptor >= lowest)
        return -EMFILE;
    if (lowest > preferred_number)
        preferred_number = lowest;
    return (int)copy_from(descriptor, F_DUPFD_CLOEXEC, lowest, limit);
}

static int copy_high(int descriptor, int command)
{
    struct rlimit limit;
    long copy = os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (copy < 0)
        return (int)copy;
    /* Just past the soft limit no open can return it and no dup2 can name it. */
    copy =
        limit.rlim_cur > preferred_number ? -EMFILE : copy_from(descriptor, command, limit.rlim_cur, limit);
    long lowest = limit.rlim_cur > preferred_number ? (long)preferred_number : (long)limit.rlim_cur - 1;
    for (long step = 1; copy == -EMFILE && lowest >= FIRST_AFTER_STANDARD; lowest -= step, step *= 2)
        copy = os_call(SYS_fcntl, descriptor, command, lowest);
    return (int)copy;
}

int descriptor_copy_out_of_the_way(int descriptor)
{
    int copy = copy_high(descriptor, F_DUPFD_CLOEXEC);
    if (copy < 0 || (uint64_t)copy >= preferred_number || (uint64_t)copy >= os_limit(RLIMIT_NOFILE))
        return copy;
    os_call(SYS_close, copy);
    return -EMFILE;
}

static int check(int descriptor)
{
    struct stat status;
    long result = os_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    if (result < 0)
        return (int)result;
    if (status.st_dev != file.device || status.st_ino != file.inode)
        return -EBADF;
    return status.st_nlink > 0 ? 0 : -ENOENT;
}

bool descriptor_is_ours(int descriptor)
{
    return descriptor >= 0 && descriptor == descriptor_kept && check(descriptor) != -EBADF;
}

void descriptor_lock_byte(uint64_t offset)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)offset, .l_len = 1};
    file.locked_offset = offset;
    if (descriptor_is_ours(descriptor_kept))
        os_call(SYS_fcntl, descriptor_kept, F_SETLK, &lock);
}

/* Closing any descriptor of a file drops the process's locks on it. */
static void close_copy(int descriptor)
{
    os_call(SYS_close, descriptor);
    if (file.locked_offset && image_is_this_process())
        descriptor_lock_byte(file.locked_offset);
}

void descriptor_close(void)
{
    if (descriptor_is_ours(descriptor_kept))
        os_call(SYS_close, descriptor_kept);
    descriptor_kept = -1;
}

/* Returns the number at which the file is kept from now on. */
static long replace_kept(int descriptor)
{
    struct rlimit limit;
    if (os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) < 0)
        limit.rlim_cur = RLIM_INFINITY;
    if ((rlim_t)descriptor >= limit.rlim_cur) {
        os_call(SYS_fcntl, descriptor, F_SETFD, FD_CLOEXEC);
        return descriptor;
    }
    long number = descriptor_is_ours(descriptor_kept)
                      ? os_call(SYS_dup3, descriptor, descriptor_kept, O_CLOEXEC)
                      : -EBADF;
    if (number != -EBADF)
        return number;
    if ((number = copy_high(descriptor, F_DUPFD_CLOEXEC)) >= 0)
        descriptor_close();
    return number;
}

int descriptor_keep(int descriptor, const char *path)
{
    struct stat status;
    long result = os_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    if (result == 0)
        result = replace_kept(descriptor);
    if (result != descriptor)
        os_call(SYS_close, descriptor);
    if (result < 0)
        return (int)result;
    file.device = status.st_dev;
    file.inode = status.st_ino;
    file.path = path;
    descriptor_kept = (int)result;
    return 0;
}

/* A vfork child has descriptors of its own but our memory, so it keeps nothing. */
static int open_again(void)
{
    int opened =
        file.path ? (int)os_call(SYS_openat, AT_FDCWD, file.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (opened < 0)
        return -EBADF;
    int copy = check(opened) == 0 ? copy_high(opened, F_DUPFD_CLOEXEC) : -EBADF;
    if (copy >= 0 && image_is_this_process())
        descriptor_kept = copy;
    close_copy(opened);
    return copy < 0 ? -EBADF : copy;
}

int descriptor_acquire(void)
{
    if (!os_lock_take(&in_use))
        return -EDEADLK;
    int descriptor = descriptor_kept, error = descriptor < 0 ? -EBADF : check(descriptor);
    if (error)
        descriptor = error == -EBADF ? open_again() : error;
    if (descriptor < 0)
        os_lock_release(&in_use);
    return descriptor;
}

void descriptor_release(int descriptor)
{
    if (descriptor != descriptor_kept)
        close_copy(descriptor);
    os_lock_release(&in_use);
}

void descriptor_move_away(void)
{
    uint64_t signals = os_block_signals();
    if (image_is_this_process() && os_lock_take(&in_use)) {
        int old = descriptor_kept, copy = copy_high(old, F_DUPFD_CLOEXEC);
        descriptor_kept = copy < 0 ? -1 : copy;
        close_copy(old);
        os_lock_release(&in_use);
    }
    os_restore_signals(signals);
}

void descriptor_make_way(uint64_t limit)
{
    int old = descriptor_acquire();
    if (old < 0)
        return;
    int copy = lent_count ? -1 : descriptor_copy_above(old, limit);
    if (copy >= 0)
        descriptor_kept = copy;
    descriptor_release(old);
}

int descriptor_lend(void)
{
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    int lent = descriptor;
    if (descriptor == descriptor_kept && descriptor_is_beyond_reach()) {
        lent_count += image_is_this_process();
        os_call(SYS_fcntl, descriptor, F_SETFD, 0);
    } else {
        lent = copy_high(descriptor, F_DUPFD);
    }
    descriptor_release(descriptor);
    return lent;
}

void descriptor_take_back(int lent)
{
    if (lent != descriptor_kept) {
        close_copy(lent);
    } else if (os_lock_take(&in_use)) {
        if (!image_is_this_process() || --lent_count == 0)
            os_call(SYS_fcntl, lent, F_SETFD, FD_CLOEXEC);
        os_lock_release(&in_use);
    }
}

bool descriptor_has_path(void)
{
    return file.path != NULL;
}

bool descriptor_is_beyond_reach(void)
{
    struct rlimit limit;
    return os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0 && limit.rlim_cur == limit.rlim_max &&
           descriptor_is_ours(descriptor_kept) && (rlim_t)descriptor_kept >= limit.rlim_cur;
}

void descriptor_forget_users(void)
{
    in_use = (struct os_lock){0};
    file.locked_offset = 0;
    if (atomic_exchange(&lent_count, 0) && descriptor_is_ours(descriptor_kept))
        os_call(SYS_fcntl, descriptor_kept, F_SETFD, FD_CLOEXEC);
}
