#include "preload/rewrite/memory/code_memory.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "recorder/os/memory.h"

enum {
    LOWEST_ADDRESS = 1 << 20, /* below this, a null pointer with an offset must go on faulting */
    HEAP_RESERVE = CPU_JUMP_REACH / 2 + 1,
    SEARCH_STEP = 1 << 20,
    MARGIN = 8 << 20, /* modules are aligned to huge pages, so their distances vary a little */
    REACH = CPU_JUMP_REACH - (1 << 20)
};

/* Everything above the first mapping, which is the loader's, is kept for the stack. */
static bool is_kept_for_growth(uintptr_t address, size_t size)
{
    uintptr_t heap_end = (uintptr_t)os_call(SYS_brk, 0), loader = getauxval(AT_BASE);
    if (address + size > heap_end && address < heap_end + HEAP_RESERVE)
        return true;
    return loader > heap_end && address + size > loader && (uintptr_t)&address > loader;
}

uint8_t *code_memory_map_at(uintptr_t address, size_t size)
{
    if ((intptr_t)address < LOWEST_ADDRESS || is_kept_for_growth(address, size))
        return NULL;
    long mapped = os_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* Before Linux 4.17 the address is only a hint. */
    if (mapped > 0 && (uintptr_t)mapped != address)
        os_unmap((void *)mapped, size);
    return (uintptr_t)mapped == address ? (uint8_t *)address : NULL;
}

static bool reaches(const struct loaded_module *module, uintptr_t address, size_t size)
{
    return address < module->start ? module->end - address < REACH : address + size - module->start < REACH;
}

/* From the far end, to leave the heap as much as can be. */
static uint8_t *map_above(const struct loaded_module *module, size_t size)
{
    uintptr_t start = os_page_of(module->start);
    uint8_t *memory = NULL;
    for (uintptr_t above = REACH & -SEARCH_STEP; above > module->end - start + size && !memory;
         above -= SEARCH_STEP)
        memory = code_memory_map_at(start + above - size, size);
    return memory;
}

uint8_t *code_memory_map_near(const struct loaded_module *module, size_t size)
{
    size = round_up(size, os_page_size());
    uint8_t *memory = memory_map_pages(size);
    if (!memory || reaches(module, (uintptr_t)memory, size))
        return memory;
    os_unmap(memory, size);
    uintptr_t start = os_page_of(module->start);
    for (uintptr_t below = size; below < start && reaches(module, start - below, size); below += SEARCH_STEP)
        if ((memory = code_memory_map_at(start - below, size)))
            return memory;
    return map_above(module, size);
}

/* The system fills the address space downwards from the modules, so the far end is the last to be taken. */
uint8_t *code_memory_map_apart(const struct loaded_module *module, size_t size)
{
    size = round_up(size, os_page_size());
    size_t wide_size = MARGIN + size + MARGIN;
    uintptr_t start = os_page_of(module->start);
    uint8_t *memory = NULL;
    for (uintptr_t below = REACH & -SEARCH_STEP; below >= wide_size && !memory; below -= SEARCH_STEP)
        if (below < start && reaches(module, start - below, wide_size))
            memory = code_memory_map_at(start - below, wide_size);
    if (!memory && !(memory = map_above(module, wide_size)))
        return code_memory_map_near(module, size);
    os_unmap(memory, MARGIN);
    os_unmap(memory + MARGIN + size, MARGIN);
    range_table_add(&os_own_ranges, memory + MARGIN, size);
    return memory + MARGIN;
}

bool code_memory_seal(void *address, size_t size)
{
    return os_call(SYS_mprotect, address, size, PROT_READ | PROT_EXEC) == 0;
}

static bool protect_segments(const struct loaded_module *module, int extra)
{
    bool succeeded = true;
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        uintptr_t address = module->bias + segment->p_vaddr, page = os_page_of(address);
        int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | extra;
        succeeded &= os_call(SYS_mprotect, page, address + segment->p_memsz - page, protection) == 0;
    }
    return succeeded;
}

bool code_memory_open(const struct loaded_module *module)
{
    if (protect_segments(module, PROT_WRITE))
        return true;
    code_memory_close(module);
    return false;
}

void code_memory_close(const struct loaded_module *module)
{
    protect_segments(module, 0);
}
