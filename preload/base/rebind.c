#include "preload/base/rebind.h"

#include <sys/mman.h>

#include "preload/base/lookup.h"
#include "recorder/elf/dynamic.h"
#include "recorder/libcalls/library_functions.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "relocations.h"

/* The page that is writable for the moment. */
struct open_page {
    uintptr_t start;
    int protection;
};

struct job {
    const struct rebinding *rebindings, *end;
    uintptr_t lowest, highest; /* of the originals */
    struct open_page page;
    bool is_whole;
};

static int protection_at(const struct loaded_module *module, uintptr_t address)
{
    int protection = PROT_READ;
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= os_page_of(start) && address < os_page_of(end))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection |=
                (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static void close_page(struct open_page *page)
{
    if (page->start)
        os_call(SYS_mprotect, page->start, os_page_size(), page->protection);
    page->start = 0;
}

static void write_word(struct job *job, const struct loaded_module *module, uintptr_t address, uint64_t value)
{
    int protection = protection_at(module, address);
    if (!(protection & PROT_WRITE) && os_page_of(address) != job->page.start) {
        close_page(&job->page);
        if (os_call(SYS_mprotect, os_page_of(address), os_page_size(), protection | PROT_WRITE) != 0) {
            job->is_whole = false;
            return;
        }
        job->page = (struct open_page){os_page_of(address), protection};
    }
    __atomic_store_n((uint64_t *)address, value, __ATOMIC_RELEASE);
}

static void rebind_by_target(struct job *job, const struct loaded_module *module, const Elf64_Rela *entry)
{
    uintptr_t slot = module->bias + entry->r_offset;
    uintptr_t target = slot % sizeof target ? 0 : *(const uintptr_t *)slot;
    if (target < job->lowest || target > job->highest)
        return;
    for (const struct rebinding *rebinding = job->rebindings; rebinding < job->end; rebinding++) {
        if (rebinding->original == target) {
            write_word(job, module, slot, (uintptr_t)rebinding->replacement);
            return;
        }
    }
}

static void rebind_table(struct job *job, const struct loaded_module *module, struct dynamic_table table,
                         size_t skipped)
{
    const Elf64_Rela *entries = (const Elf64_Rela *)table.address;
    size_t count = table.size / sizeof *entries;
    for (size_t i = skipped; i < count; i++)
        if (relocation_stores_symbol(ELF64_R_TYPE(entries[i].r_info)))
            rebind_by_target(job, module, &entries[i]);
}

static void rebind_module(struct job *job, const struct loaded_module *module)
{
    struct dynamic_section dynamic = dynamic_of_module(module);
    rebind_table(job, module, dynamic.relocations, dynamic.relative_count);
    rebind_table(job, module, dynamic.plt_relocations, 0);
}

static struct job change_symbols(const struct loaded_module *provider, const struct rebinding *rebindings,
                                 size_t count)
{
    struct job job = {rebindings, rebindings + count, .lowest = UINTPTR_MAX, .is_whole = true};
    for (const struct rebinding *rebinding = rebindings; rebinding < job.end; rebinding++) {
        job.lowest = rebinding->original < job.lowest ? rebinding->original : job.lowest;
        job.highest = rebinding->original > job.highest ? rebinding->original : job.highest;
        library_functions_move_pointer(rebinding->original, (uintptr_t)rebinding->replacement);
        if (ELF64_ST_TYPE(rebinding->symbol->st_info) == STT_FUNC)
            write_word(&job, provider, (uintptr_t)&rebinding->symbol->st_value,
                       (uintptr_t)rebinding->replacement - provider->bias);
    }
    return job;
}

/* What a late library has rebound, so that it can take it back. */
struct batch {
    struct batch *next;
    const struct loaded_module *provider;
    size_t count;
    struct rebinding rebindings[]; /* and then as many for the way back */
};

static struct batch *batches;

static size_t batch_size(size_t count)
{
    return sizeof(struct batch) + 2 * count * sizeof(struct rebinding);
}

static void remember(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count)
{
    struct batch *batch = image_library_is_late && count ? memory_allocate(batch_size(count)) : NULL;
    if (!batch)
        return;
    *batch = (struct batch){batches, provider, count};
    for (size_t i = 0; i < count; i++) {
        batch->rebindings[i] = rebindings[i];
        batch->rebindings[count + i] = (struct rebinding){
            rebindings[i].symbol, (uintptr_t)rebindings[i].replacement, (void *)rebindings[i].original};
    }
    batches = batch;
}

bool rebind_symbols(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count)
{
    remember(provider, rebindings, count);
    struct job job = change_symbols(provider, rebindings, count);
    close_page(&job.page);
    return job.is_whole;
}

static bool change_all(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count)
{
    struct job job = change_symbols(provider, rebindings, count);
    for (const struct loaded_module *module = modules_first(); module && count; module = module->next)
        if (module->map)
            rebind_module(&job, module);
    close_page(&job.page);
    return job.is_whole;
}

bool rebind(const struct loaded_module *provider, const struct rebinding *rebindings, size_t count)
{
    remember(provider, rebindings, count);
    return change_all(provider, rebindings, count);
}

void rebind_undo_all(void)
{
    for (const struct batch *batch = batches; batch; batch = batch->next)
        change_all(batch->provider, batch->rebindings + batch->count, batch->count);
}

void rebind_redo_all(void)
{
    for (const struct batch *batch = batches; batch; batch = batch->next)
        change_all(batch->provider, batch->rebindings, batch->count);
}

void rebind_forget(struct loaded_module *module)
{
    for (struct batch **link = &batches, *batch; (batch = *link);) {
        if (batch->provider == module) {
            *link = batch->next;
            memory_free(batch, batch_size(batch->count));
        } else {
            link = &batch->next;
        }
    }
}

bool rebind_is_needed(const char *const *names)
{
    for (const struct loaded_module *module = modules_first(); module; module = module->next)
        for (const char *const *name = names; module->map && *name; name++)
            if (lookup_is_imported(module->map, *name))
                return true;
    return false;
}
