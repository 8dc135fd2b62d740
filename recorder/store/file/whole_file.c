#include "recorder/store/file/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "recorder/base/chunk_check.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/output.h"

enum { LARGEST_FILE = 1 << 30 };

bool whole_file_write(long directory, const char *name, const void *bytes, size_t size)
{
    char draft[NAME_MAX + 1];
    snprintf(draft, sizeof draft, "%s.%016lx" WHOLE_FILE_DRAFT_SUFFIX, name, image_id());
    if (output_check_size_limit(size) != 0 || !os_allows(SYS_renameat, directory, draft, directory, name))
        return false;
    long file =
        os_call(SYS_openat, directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_FILE_MODE);
    if (file < 0)
        return false;
    os_call(SYS_fchmod, file, OUTPUT_FILE_MODE);
    bool is_written = os_call(SYS_pwrite64, file, bytes, size, 0) == (long)size;
    if (os_call(SYS_close, file) == 0 && is_written &&
        os_call(SYS_renameat, directory, draft, directory, name) == 0)
        return true;
    os_call(SYS_unlinkat, directory, draft, 0);
    return false;
}

uint8_t *whole_file_read(long directory, const char *name, size_t *size)
{
    long file = os_call(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    *size = file != -ENOENT;
    if (file < 0)
        return NULL;
    struct stat status;
    uint8_t *bytes = NULL;
    if (os_call(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH) == 0 && status.st_size > 0 &&
        status.st_size < LARGEST_FILE)
        bytes = memory_allocate(*size = (size_t)status.st_size);
    bool is_intact = bytes && os_call(SYS_pread64, file, bytes, *size, 0) == (long)*size &&
                     leading_checksum_holds(bytes, *size);
    os_call(SYS_close, file);
    if (is_intact)
        return bytes;
    memory_free(bytes, *size);
    return NULL;
}
