#include "recorder/store/file/mapping.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"

enum mapping_state { MAPPING_OWN, MAPPING_INHERITED, MAPPING_DISOWNED };

struct mapping {
    struct mapping *next;
    void *address;
    size_t size;
    enum mapping_use use;
    enum mapping_state state;
};

static struct mapping *_Atomic mappings;

static long map_at(int descriptor, uint64_t offset, size_t size, void *fixed)
{
    return os_call(SYS_mmap, fixed, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fixed ? MAP_FIXED : 0),
                   descriptor, offset);
}

/* A mapping that replaces spare pages adds nothing to the address space. Regions are too large for that. */
static long map(int descriptor, uint64_t offset, size_t size, void *fixed, enum mapping_use use)
{
    if (fixed || use == MAPPING_OF_REGION)
        return map_at(descriptor, offset, size, fixed);
    long address = map_at(descriptor, offset, size, memory_take_spare_pages(size));
    if (address != -ENOMEM)
        return address;
    memory_prefer_spare();
    return map_at(descriptor, offset, size, memory_take_spare_pages(size));
}

long mapping_add(int descriptor, uint64_t offset, size_t size, void *fixed, enum mapping_use use)
{
    struct mapping *mapping = memory_allocate(sizeof *mapping);
    if (!mapping)
        return -ENOMEM;
    uint64_t lead = offset % os_page_size();
    long address = map(descriptor, offset - lead, lead + size, fixed, use);
    if (address < 0) {
        memory_free(mapping, sizeof *mapping);
        return address;
    }
    *mapping = (struct mapping){mappings, (void *)address, lead + size, use, MAPPING_OWN};
    while (!atomic_compare_exchange_weak(&mappings, &mapping->next, mapping))
        continue;
    return address + (long)lead;
}

void mapping_mark_inherited(void)
{
    struct mapping *kept = NULL;
    for (struct mapping *mapping = mappings, *next; mapping; mapping = next) {
        next = mapping->next;
        if (mapping->state == MAPPING_DISOWNED) {
            if (mapping->use != MAPPING_OF_REGION)
                os_unmap(mapping->address, mapping->size);
            memory_free(mapping, sizeof *mapping);
        } else {
            mapping->state = MAPPING_INHERITED;
            mapping->next = kept;
            kept = mapping;
        }
    }
    mappings = kept;
}

void mapping_disown(enum mapping_use use)
{
    for (struct mapping *mapping = mappings; mapping; mapping = mapping->next) {
        if (mapping->use != use || mapping->state != MAPPING_INHERITED)
            continue;
        os_call(SYS_mmap, mapping->address, mapping->size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
        mapping->state = MAPPING_DISOWNED;
    }
}
