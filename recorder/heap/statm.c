#include "recorder/heap/statm.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"

#define STATM_PATH "/proc/self/statm"

static struct {
    _Atomic int descriptor; /* 0 if there is none */
    struct stat identity;
} kept;

int statm_descriptor(void)
{
    return kept.descriptor;
}

bool statm_has_descriptor(int descriptor)
{
    if (likely(descriptor <= 0 || descriptor != kept.descriptor))
        return false;
    struct stat now;
    return os_call(SYS_newfstatat, descriptor, "", &now, AT_EMPTY_PATH) == 0 &&
           now.st_dev == kept.identity.st_dev && now.st_ino == kept.identity.st_ino;
}

static void open_to_keep(void)
{
    int opened = (int)os_call(SYS_openat, AT_FDCWD, STATM_PATH, O_RDONLY | O_CLOEXEC);
    int copy = opened < 0 ? opened : descriptor_copy_out_of_the_way(opened);
    if (opened >= 0)
        os_call(SYS_close, opened);
    if (copy >= 0)
        os_call(SYS_newfstatat, copy, "", &kept.identity, AT_EMPTY_PATH);
    kept.descriptor = copy < 0 ? 0 : copy;
}

static long read_text(char *text, size_t size)
{
    if (statm_has_descriptor(kept.descriptor)) {
        long used = os_call(SYS_pread64, kept.descriptor, text, size - 1, 0);
        text[used > 0 ? used : 0] = 0;
        return used;
    }
    uint64_t signals = os_block_signals();
    long used = __libc_single_threaded ? os_read_file(STATM_PATH, text, size) : -EBADF;
    os_restore_signals(signals);
    return used;
}

uint64_t statm_bytes(enum statm_field field)
{
    char text[128];
    uint64_t pages = 0;
    if (read_text(text, sizeof text) <= 0)
        return 0;
    unsigned position = 0;
    for (const char *next = text; *next && position <= field; next++) {
        if (*next == ' ')
            position++;
        else if (position == field)
            pages = pages * 10 + (uint64_t)(*next - '0');
    }
    return pages * os_page_size();
}

void statm_make_way(uint64_t limit)
{
    int old = kept.descriptor, copy = statm_has_descriptor(old) ? descriptor_copy_above(old, limit) : -1;
    if (copy >= 0) {
        kept.descriptor = copy;
        os_call(SYS_close, old);
    }
}

void statm_start(void)
{
    if (statm_has_descriptor(kept.descriptor))
        os_call(SYS_close, kept.descriptor);
    kept.descriptor = 0;
    if (image_is_writable())
        open_to_keep();
}
