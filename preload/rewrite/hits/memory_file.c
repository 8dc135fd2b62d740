#include "preload/rewrite/hits/memory_file.h"

#include <fcntl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "recorder/os/seccomp.h"
#include "recorder/state/image.h"
#include "recorder/store/file/descriptor.h"

/* Its file position, by which it is told from a file that has taken its number. No disk has files that long.
 */
#define POSITION INT64_C(0x7ace7ace7ace7ace)

static _Atomic int descriptor = -1;
static _Atomic bool has_other_threads, is_given_up;

bool memory_file_is_alone(void)
{
    return __libc_single_threaded && !has_other_threads;
}

void memory_file_note_thread(void)
{
    has_other_threads = true;
}

static bool may_keep(void)
{
    return memory_file_is_alone() && !is_given_up && !seccomp_is_present();
}

static bool is_open(void)
{
    return descriptor >= 0 && os_call(SYS_lseek, descriptor, 0, SEEK_CUR) == POSITION;
}

bool memory_file_is_ready(void)
{
    return may_keep() && is_open();
}

void memory_file_close(void)
{
    if (is_open())
        os_call(SYS_close, descriptor);
    descriptor = -1;
}

bool memory_file_write(uint8_t *address, const uint8_t *bytes, size_t size)
{
    return os_call(SYS_pwrite64, descriptor, bytes, size, address) == (long)size;
}

bool memory_file_open(const uint8_t *code, bool is_last_resort)
{
    if (!is_last_resort && !may_keep())
        return false;
    if (is_open())
        return true;
    /* A vfork child's descriptors are its own, but this variable is not. */
    if (!is_last_resort && !image_is_this_process())
        return false;
    int opened = (int)os_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    int copy = opened < 0 ? opened : descriptor_copy_out_of_the_way(opened);
    if (copy >= 0)
        os_call(SYS_close, opened);
    descriptor = copy >= 0 ? copy : opened;
    os_call(SYS_lseek, descriptor, POSITION, SEEK_SET);
    /* Some kernels let no process write its read-only pages. */
    bool is_usable = is_open() && os_is_readable((const void *)os_page_of((uintptr_t)code)) &&
                     memory_file_write((uint8_t *)code, code, 1);
    is_given_up |= !is_usable || copy < 0;
    if (is_usable && (is_last_resort || copy >= 0))
        return true;
    if (descriptor >= 0)
        os_call(SYS_close, descriptor);
    descriptor = -1;
    return false;
}

void memory_file_settle(void)
{
    if (descriptor >= 0 && !may_keep())
        memory_file_close();
}

void memory_file_vacate(int number)
{
    if (number >= 0 && number == descriptor && memory_file_is_alone() && image_is_this_process())
        memory_file_close();
}

void memory_file_give_up(void)
{
    is_given_up = true;
    memory_file_close();
}
