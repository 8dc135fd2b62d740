#include "preload/rewrite/cache/cache.h"
#include "preload/rewrite/cache/cache_file.h"

struct draft {
    struct cache_file file;
    const void *sections[SECTION_COUNT];
    LIST(struct patch_bytes) patches;
    LIST(uint32_t) destinations;
};

static void set_section(struct draft *draft, enum cache_section section, const void *bytes, size_t size)
{
    draft->sections[section] = bytes;
    draft->file.header.section_sizes[section] = size;
}

#define SET_LIST(draft, section, list) \
    set_section(draft, section, (list).items, (list).count * sizeof *(list).items)

static bool gather_changes(struct draft *draft, const struct program *program, const struct module_copy *copy)
{
    FOR_EACH(saved, copy->undo.saved)
    if (LIST_RESERVE(draft->patches, 1))
        memcpy(&draft->patches.items[draft->patches.count++], program->base + saved->offset, saved->size);
    FOR_EACH(trampoline, copy->trampolines)
    {
        uintptr_t target;
        memcpy(&target, (const uint8_t *)trampoline->address + FAR_JUMP_SIZE - sizeof target, sizeof target);
        LIST_ADD(draft->destinations, (uint32_t)(target - (uintptr_t)copy->code));
    }
    return !draft->patches.memory.failed && !draft->destinations.memory.failed;
}

static void list_sections(struct draft *draft, const struct program *program, const struct module_copy *copy,
                          const struct layout *layout)
{
    set_section(draft, SECTION_CODE, copy->code, program->copy_size);
    SET_LIST(draft, SECTION_ADDRESSES, program->held_addresses);
    SET_LIST(draft, SECTION_ORIGINS, copy->origins);
    SET_LIST(draft, SECTION_FUNCTIONS, copy->undo.functions);
    SET_LIST(draft, SECTION_SAVED, copy->undo.saved);
    SET_LIST(draft, SECTION_BORROWED, copy->undo.borrowed);
    SET_LIST(draft, SECTION_PATCHES, draft->patches);
    SET_LIST(draft, SECTION_ISLANDS, copy->islands);
    SET_LIST(draft, SECTION_TRAMPOLINES, copy->trampolines);
    SET_LIST(draft, SECTION_DESTINATIONS, draft->destinations);
    SET_LIST(draft, SECTION_TRAMPOLINE_PAGES, copy->trampoline_pages);
    SET_LIST(draft, SECTION_LAYOUT, layout->bytes);
    if (copy->measured)
        set_section(draft, SECTION_MEASURED, copy->measured->bits, measured_code_bits_size(program->size));
}

static bool write_draft(long descriptor, void *context)
{
    struct draft *draft = context;
    draft->file.descriptor = descriptor;
    return cache_file_write(&draft->file, draft->sections);
}

void cache_store(const struct cache_search *search, const struct program *program,
                 const struct module_copy *copy, const struct layout *layout)
{
    struct draft draft = {.file.header = {.key = search->name.key,
                                          .module = program->module->start,
                                          .recorder = search->recorder->start,
                                          .code = (uintptr_t)copy->code,
                                          .size = copy->size,
                                          .counters = layout->counters,
                                          .counter_count = layout->counter_count}};
    bool is_whole = !program->held_addresses.memory.failed && gather_changes(&draft, program, copy);
    long directory = is_whole ? cache_directory_open() : -1;
    if (directory >= 0) {
        list_sections(&draft, program, copy, layout);
        cache_directory_store(directory, search->name, cache_file_size(&draft.file.header), write_draft,
                              &draft);
        os_call(SYS_close, directory);
    }
    LIST_FREE(draft.patches);
    LIST_FREE(draft.destinations);
}
