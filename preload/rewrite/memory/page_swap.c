#include "preload/rewrite/memory/page_swap.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/* Negative if the file is gone or was cut short. What it holds does not matter: all of it is overwritten. */
static long map_file(const char *path, uint64_t offset, size_t size)
{
    long file = os_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), pages = -1;
    if (file < 0)
        return file;
    if (os_call(SYS_lseek, file, 0, SEEK_END) > (long)(offset + size - os_page_size()))
        pages = os_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, offset);
    os_call(SYS_close, file);
    return pages;
}

bool page_swap_begin(struct page_swap *swap, uintptr_t start, uintptr_t end, const char *file,
                     uint64_t offset)
{
    uintptr_t lead = start % os_page_size();
    size_t size = round_up(end, os_page_size()) - (start - lead);
    long mapped = file ? map_file(file, offset - lead, size) : -1;
    *swap = (struct page_swap){(uint8_t *)(start - lead), size,
                               mapped > 0 ? (uint8_t *)mapped : os_map_from_system(size)};
    if (swap->draft)
        memcpy(swap->draft, swap->start, size);
    return swap->draft != NULL;
}

bool page_swap_commit(struct page_swap *swap, int protection)
{
    range_table_remove(&os_own_ranges, swap->draft, swap->size);
    if (os_call(SYS_mprotect, swap->draft, swap->size, protection) == 0 &&
        os_call(SYS_mremap, swap->draft, swap->size, swap->size, MREMAP_MAYMOVE | MREMAP_FIXED, swap->start) >
            0)
        return true;
    os_call(SYS_munmap, swap->draft, swap->size);
    return false;
}
