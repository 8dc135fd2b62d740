#include "recorder/heap/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"

static const char *const paths[] = {[PROC_STATM] = "/proc/self/statm", [PROC_SMAPS] = "/proc/self/smaps"};

static struct {
    _Atomic int descriptor; /* 0 if there is none */
    struct stat identity;
} kept[PROC_FILE_COUNT];

int proc_files_descriptor(enum proc_file file)
{
    return kept[file].descriptor;
}

static bool is_kept(enum proc_file file, int descriptor)
{
    if (likely(descriptor <= 0 || descriptor != kept[file].descriptor))
        return false;
    struct stat now;
    return os_call(SYS_newfstatat, descriptor, "", &now, AT_EMPTY_PATH) == 0 &&
           now.st_dev == kept[file].identity.st_dev && now.st_ino == kept[file].identity.st_ino;
}

bool proc_files_have_descriptor(int descriptor)
{
    return is_kept(PROC_STATM, descriptor) || is_kept(PROC_SMAPS, descriptor);
}

static int open_file(enum proc_file file)
{
    return (int)os_call(SYS_openat, AT_FDCWD, paths[file], O_RDONLY | O_CLOEXEC);
}

static void open_to_keep(enum proc_file file)
{
    int opened = open_file(file);
    int copy = opened < 0 ? opened : descriptor_copy_out_of_the_way(opened);
    if (opened >= 0)
        os_call(SYS_close, opened);
    if (copy >= 0)
        os_call(SYS_newfstatat, copy, "", &kept[file].identity, AT_EMPTY_PATH);
    kept[file].descriptor = copy < 0 ? 0 : copy;
}

static long read_statm(char *text, size_t size)
{
    int descriptor = kept[PROC_STATM].descriptor;
    if (is_kept(PROC_STATM, descriptor)) {
        long used = os_call(SYS_pread64, descriptor, text, size - 1, 0);
        text[used > 0 ? used : 0] = 0;
        return used;
    }
    uint64_t signals = os_block_signals();
    long used = __libc_single_threaded ? os_read_file(paths[PROC_STATM], text, size) : -EBADF;
    os_restore_signals(signals);
    return used;
}

uint64_t statm_bytes(enum statm_field field)
{
    char text[128];
    uint64_t pages = 0;
    if (read_statm(text, sizeof text) <= 0)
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

/* The first half of `text` gathers a line, and the second is read into. */
static bool read_lines(int descriptor, char *text, size_t size, bool (*take)(void *, const char *),
                       void *context)
{
    size_t half = size / 2, length = 0;
    long used;
    for (long offset = 0; (used = os_call(SYS_pread64, descriptor, text + half, half, offset)) > 0;
         offset += used) {
        for (const char *next = text + half; next < text + half + used; next++) {
            if (*next != '\n') {
                text[length] = *next;
                length += length + 1 < half;
                continue;
            }
            text[length] = 0;
            length = 0;
            if (!take(context, text))
                return false;
        }
    }
    return used == 0;
}

bool proc_files_read_lines(enum proc_file file, char *text, size_t size,
                           bool (*take)(void *context, const char *line), void *context)
{
    int descriptor = kept[file].descriptor;
    if (is_kept(file, descriptor))
        return read_lines(descriptor, text, size, take, context);
    uint64_t signals = os_block_signals();
    descriptor = __libc_single_threaded ? open_file(file) : -EBADF;
    bool is_read = descriptor >= 0 && read_lines(descriptor, text, size, take, context);
    if (descriptor >= 0)
        os_call(SYS_close, descriptor);
    os_restore_signals(signals);
    return is_read;
}

void proc_files_make_way(uint64_t limit)
{
    for (enum proc_file file = 0; file < PROC_FILE_COUNT; file++) {
        int old = kept[file].descriptor, copy = is_kept(file, old) ? descriptor_copy_above(old, limit) : -1;
        if (copy >= 0) {
            kept[file].descriptor = copy;
            os_call(SYS_close, old);
        }
    }
}

void proc_files_start(void)
{
    for (enum proc_file file = 0; file < PROC_FILE_COUNT; file++) {
        if (is_kept(file, kept[file].descriptor))
            os_call(SYS_close, kept[file].descriptor);
        kept[file].descriptor = 0;
    }
    if (!image_is_writable())
        return;
    open_to_keep(PROC_STATM);
    if (image_settings.recorded & RECORDED_HEAP)
        open_to_keep(PROC_SMAPS);
}
