#include "recorder/output/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "recorder/image/image.h"

enum {
    /* Higher would be safer still, but every fork copies the table up to the highest descriptor. */
    PREFERRED_NUMBER = 4096,
    FIRST_AFTER_STANDARD = 3
};

_Atomic int descriptor_kept = -1;

static struct {
    dev_t device;
    ino_t inode;
    const char *path;
} file;

/* Held while the descriptor is in use. Writes to one file take turns in the kernel anyway. */
static struct os_lock in_use;

/* Just past the soft limit no open can return it and no dup2 can name it. */
static long copy_beyond_limit(int descriptor, int command, struct rlimit limit)
{
    struct rlimit raised = {limit.rlim_max < limit.rlim_cur + 8 ? limit.rlim_max : limit.rlim_cur + 8,
                            limit.rlim_max};
    if (limit.rlim_cur > PREFERRED_NUMBER || raised.rlim_cur == limit.rlim_cur ||
        os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &raised, NULL) < 0)
        return -EMFILE;
    long copy = os_call(SYS_fcntl, descriptor, command, limit.rlim_cur);
    os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    return copy;
}

static int copy_high(int descriptor, int command)
{
    struct rlimit limit;
    long copy = os_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (copy < 0)
        return (int)copy;
    copy = copy_beyond_limit(descriptor, command, limit);
    long lowest = limit.rlim_cur > PREFERRED_NUMBER ? PREFERRED_NUMBER : (long)limit.rlim_cur - 1;
    for (long step = 1; copy == -EMFILE && lowest >= FIRST_AFTER_STANDARD; lowest -= step, step *= 2)
        copy = os_call(SYS_fcntl, descriptor, command, lowest);
    return (int)copy;
}

int descriptor_copy_out_of_the_way(int descriptor)
{
    int copy = copy_high(descriptor, F_DUPFD_CLOEXEC);
    if (copy < 0 || copy >= PREFERRED_NUMBER || (uint64_t)copy >= os_limit(RLIMIT_NOFILE))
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

void descriptor_close(void)
{
    if (descriptor_is_ours(descriptor_kept))
        os_call(SYS_close, descriptor_kept);
    descriptor_kept = -1;
}

int descriptor_keep(int descriptor, const char *path)
{
    struct stat status;
    long result = os_call(SYS_newfstatat, descriptor, "", &status, AT_EMPTY_PATH);
    if (result == 0 && descriptor_is_ours(descriptor_kept))
        result = os_call(SYS_dup3, descriptor, descriptor_kept, O_CLOEXEC);
    if (result == 0 || result == -EBADF) {
        result = copy_high(descriptor, F_DUPFD_CLOEXEC);
        if (result >= 0)
            descriptor_close();
    }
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
    os_call(SYS_close, opened);
    if (copy >= 0 && image_is_this_process())
        descriptor_kept = copy;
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
        os_call(SYS_close, descriptor);
    os_lock_release(&in_use);
}

void descriptor_move_away(void)
{
    uint64_t signals = os_block_signals();
    if (image_is_this_process() && os_lock_take(&in_use)) {
        int old = descriptor_kept, copy = copy_high(old, F_DUPFD_CLOEXEC);
        descriptor_kept = copy < 0 ? -1 : copy;
        os_call(SYS_close, old);
        os_lock_release(&in_use);
    }
    os_restore_signals(signals);
}

int descriptor_copy_for_exec(void)
{
    int descriptor = descriptor_acquire();
    if (descriptor < 0)
        return descriptor;
    int copy = copy_high(descriptor, F_DUPFD);
    descriptor_release(descriptor);
    return copy;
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
}
