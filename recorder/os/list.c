#include "recorder/os/list.h"

#include <string.h>
#include <sys/mman.h>

#include "recorder/os/memory.h"

void *list_grow(void *items, struct list_memory *memory, size_t size)
{
    size_t wanted = round_up(size > 2 * memory->size ? size : 2 * memory->size, os_page_size());
    bool can_move = memory->size && !os_is_built_in(items);
    if (can_move)
        range_table_remove(&os_own_ranges, items, memory->size);
    long address = can_move ? os_call(SYS_mremap, items, memory->size, wanted, MREMAP_MAYMOVE)
                            : (long)memory_map_pages(wanted);
    if (address <= 0) {
        memory->failed = true;
        return items;
    }
    if (can_move)
        range_table_add(&os_own_ranges, (void *)address, wanted);
    if (memory->size && !can_move) {
        memcpy((void *)address, items, memory->size);
        os_unmap(items, memory->size);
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
