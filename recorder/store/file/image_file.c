#include "recorder/store/file/image_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"
#include "recorder/store/file/output.h"

/* A file gets its name only when it has an image, so that a kill before that leaves nothing to misread. */
#define UNPUBLISHED_SUFFIX ".new"

static char path[PATH_MAX], unpublished_path[PATH_MAX];

static struct {
    long address;
    uint64_t image_id;
} lock_holder;

/* The lock belongs to a mapping that children do not inherit, so it lasts exactly as long as this image. */
static void hold_lock(int descriptor)
{
    lock_holder.address = os_call(SYS_mmap, 0, os_page_size(), PROT_NONE, MAP_SHARED, descriptor, 0);
    lock_holder.image_id = image_id();
    if (lock_holder.address > 0)
        os_call(SYS_madvise, lock_holder.address, os_page_size(), MADV_DONTFORK);
}

static int create_locked(void)
{
    int descriptor = (int)os_call(SYS_openat, AT_FDCWD, unpublished_path,
                                  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_FILE_MODE);
    if (descriptor < 0)
        return descriptor;
    os_call(SYS_fchmod, descriptor, OUTPUT_FILE_MODE);
    if (os_call(SYS_flock, descriptor, LOCK_EX | LOCK_NB) == 0)
        hold_lock(descriptor);
    int error = output_write_zeros(descriptor, 0, os_page_size());
    os_call(SYS_close, descriptor);
    return error ? error
                 : (int)os_call(SYS_openat, AT_FDCWD, unpublished_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
}

static void begin_file(struct file_header *first, uint64_t run_id)
{
    memcpy(first->magic, FILE_MAGIC, sizeof first->magic);
    first->version = FORMAT_VERSION;
    first->run_id = run_id;
    uint32_t checksum = checksum_bytes(CHECKSUM_SEED, first, offsetof(struct file_header, checksum));
    first->checksum = checksum_word(checksum, run_id);
    first->allocated = guarded_pack(os_page_size());
    first->committed = guarded_pack(os_page_size());
}

/* The first page is mapped twice, as a forked child may keep the header and must let go of the buffers. */
static int use_new_file(int descriptor, const char *known_path, uint64_t run_id)
{
    long first = mapping_add(descriptor, 0, os_page_size(), NULL, MAPPING_OF_FILE);
    long buffers = first < 0 ? first : mapping_add(descriptor, 0, os_page_size(), NULL, MAPPING_OF_BUFFERS);
    if (buffers < 0) {
        os_call(SYS_close, descriptor);
        return (int)buffers;
    }
    int error = descriptor_keep(descriptor, known_path);
    if (error)
        return error;
    begin_file((struct file_header *)first, run_id);
    output_use_file((struct file_header *)first, (void *)buffers);
    return 0;
}

static void remove_unpublished(void)
{
    if (*unpublished_path)
        os_call(SYS_unlinkat, AT_FDCWD, unpublished_path, 0);
    *unpublished_path = 0;
}

int image_file_create(const char *directory, uint64_t run_id, uint32_t pid, uint64_t id)
{
    int error = output_check_size_limit(os_page_size());
    if (error)
        return error;
    if (!os_allows(SYS_renameat, AT_FDCWD, unpublished_path, AT_FDCWD, path))
        return -EPERM;
    size_t length = (size_t)snprintf(unpublished_path, sizeof unpublished_path,
                                     "%s/%u-%016lx" IMAGE_FILE_SUFFIX UNPUBLISHED_SUFFIX, directory, pid, id);
    int descriptor = length < sizeof unpublished_path ? create_locked() : -ENAMETOOLONG;
    error = descriptor < 0 ? descriptor : use_new_file(descriptor, path, run_id);
    if (error) {
        remove_unpublished();
        return error;
    }
    length -= strlen(UNPUBLISHED_SUFFIX);
    memcpy(path, unpublished_path, length);
    path[length] = 0;
    return 0;
}

int image_file_join(int descriptor, uint64_t run_id)
{
    struct file_header found;
    if (os_call(SYS_pread64, descriptor, &found, sizeof found, 0) != sizeof found ||
        memcmp(found.magic, FILE_MAGIC, sizeof found.magic) != 0 || found.run_id != run_id)
        return -EBADF;
    long first = mapping_add(descriptor, 0, os_page_size(), NULL, MAPPING_OF_FILE);
    int error = descriptor_keep(descriptor, NULL);
    if (error || first < 0)
        return error ? error : (int)first;
    output_use_file((struct file_header *)first, NULL);
    return 0;
}

int image_file_publish(uint64_t offset)
{
    if (!*unpublished_path) {
        descriptor_lock_byte(offset);
        return 0;
    }
    long error = os_call(SYS_renameat, AT_FDCWD, unpublished_path, AT_FDCWD, path);
    if (error == 0)
        *unpublished_path = 0;
    return (int)error;
}

void image_file_abandon(void)
{
    remove_unpublished();
    descriptor_close();
    output_use_file(NULL, NULL);
}

int image_file_adopt(int lock, int descriptor, const char *known_path, uint64_t run_id)
{
    hold_lock(lock);
    os_call(SYS_close, lock);
    int error = output_check_size_limit(os_page_size());
    if (error || (error = output_write_zeros(descriptor, 0, os_page_size()))) {
        os_call(SYS_close, descriptor);
        return error;
    }
    snprintf(path, sizeof path, "%s", known_path);
    return use_new_file(descriptor, *path ? path : NULL, run_id);
}

void image_file_unlock(void)
{
    if (lock_holder.address > 0 && lock_holder.image_id == image_id())
        os_call(SYS_munmap, lock_holder.address, os_page_size());
    lock_holder.address = 0;
}
