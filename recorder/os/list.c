#include "recorder/os/list.h"

#include <sys/mman.h>

void *list_grow(void *items, struct list_memory *memory, size_t size)
{
    size_t wanted = round_up(size > 2 * memory->size ? size : 2 * memory->size, OS_PAGE_SIZE);
    long address = memory->size ? os_call(SYS_mremap, items, memory->size, wanted, MREMAP_MAYMOVE)
                                : (long)os_map(wanted);
    if (address <= 0) {
        memory->failed = true;
        return items;
    }
    memory->size = wanted;
    return (void *)address;
}

void list_free(void *items, struct list_memory *memory)
{
    if (memory->size)
        os_unmap(items, memory->size);
    memory->size = 0;
}
