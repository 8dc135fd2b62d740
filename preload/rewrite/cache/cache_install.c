/* A copy holds distances to its module and offsets of its counters in nearly every block. So a file fits only
 * where its copy and trampolines can lie at the same distances, and its counters at the same offset. The few
 * whole addresses are corrected. */
#include <sys/mman.h>

#include "preload/rewrite/cache/cache.h"
#include "preload/rewrite/cache/cache_file.h"
#include "preload/rewrite/cache/cache_key.h"
#include "preload/rewrite/copy/probes.h"
#include "preload/rewrite/memory/code_memory.h"
#include "recorder/coverage/layouts.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"

enum { MOST_VARIANTS = 8, PATCHES_AT_ONCE = 1 << 18 };

enum outcome {
    OUTCOME_INSTALLED,
    OUTCOME_MISSING, /* or damaged */
    OUTCOME_NO_FIT,
    OUTCOME_FORBIDDEN, /* another file would do no better */
};

/* It owns what it has mapped, until the module's copy takes that over. */
struct loading {
    struct cache_file file;
    struct program *program;
    const struct loaded_module *recorder;
    uintptr_t shift; /* of the module, since the file was written */
    uint8_t *code;
    struct layout layout;
    struct undo_log undo;
    __typeof__((struct assembler){0}.origins) origins;
    __typeof__((struct program){0}.trampoline_pages) pages, wanted_pages;
    __typeof__((struct program){0}.held_addresses) addresses;
    LIST(struct patch_bytes) patches;
    LIST(uint32_t) destinations;
    struct measured_code *measured;
};

static void loading_deinit(struct loading *loading)
{
    if (loading->code)
        os_unmap(loading->code, loading->file.header.size);
    FOR_EACH(page, loading->pages)
    os_unmap(page->address, os_page_size());
    if (loading->measured)
        measured_code_remove(loading->measured);
    undo_log_deinit(&loading->undo);
    LIST_FREE(loading->layout.bytes);
    LIST_FREE(loading->origins);
    LIST_FREE(loading->pages);
    LIST_FREE(loading->wanted_pages);
    LIST_FREE(loading->addresses);
    LIST_FREE(loading->patches);
    LIST_FREE(loading->destinations);
}

/* Comes first, as the system would put other mappings anywhere. */
static bool reserve_addresses(struct loading *loading)
{
    const struct cache_file *file = &loading->file;
    if (!(loading->code = code_memory_map_at(file->header.code + loading->shift, file->header.size)) ||
        !CACHE_FILE_READ_LIST(file, SECTION_TRAMPOLINE_PAGES, loading->wanted_pages) ||
        !LIST_RESERVE(loading->pages, loading->wanted_pages.count))
        return false;
    FOR_EACH(wanted, loading->wanted_pages)
    {
        uint8_t *page = code_memory_map_at((uintptr_t)wanted->address + loading->shift, os_page_size());
        if (!page)
            return false;
        LIST_ADD(loading->pages, page);
    }
    return true;
}

static bool map_sections(struct loading *loading, struct module_copy *copy)
{
    const struct cache_file *file = &loading->file;
    struct list_memory memory;
    return cache_file_map(file, SECTION_CODE, loading->code, PROT_READ | PROT_WRITE, &memory) &&
           CACHE_FILE_MAP_LIST(file, SECTION_ADDRESSES, PROT_READ, loading->addresses) &&
           CACHE_FILE_MAP_LIST(file, SECTION_ORIGINS, PROT_READ, loading->origins) &&
           CACHE_FILE_READ_LIST(file, SECTION_FUNCTIONS, loading->undo.functions) &&
           CACHE_FILE_MAP_LIST(file, SECTION_SAVED, PROT_READ, loading->undo.saved) &&
           CACHE_FILE_MAP_LIST(file, SECTION_BORROWED, PROT_READ, loading->undo.borrowed) &&
           CACHE_FILE_MAP_LIST(file, SECTION_PATCHES, PROT_READ, loading->patches) &&
           CACHE_FILE_READ_LIST(file, SECTION_ISLANDS, copy->islands) &&
           CACHE_FILE_READ_LIST(file, SECTION_TRAMPOLINES, copy->trampolines) &&
           CACHE_FILE_MAP_LIST(file, SECTION_DESTINATIONS, PROT_READ, loading->destinations);
}

static bool tell_of_hooks(struct loading *loading)
{
    const struct program *program = loading->program;
    return !program->traces_calls ||
           ((loading->measured = measured_code_add((uintptr_t)program->base, program->size)) &&
            cache_file_read(&loading->file, SECTION_MEASURED, loading->measured->bits));
}

static void shift_word(uint8_t *word, uintptr_t shift)
{
    uintptr_t value;
    memcpy(&value, word, sizeof value);
    value += shift;
    memcpy(word, &value, sizeof value);
}

static void correct_addresses(struct loading *loading, struct module_copy *copy)
{
    for (enum probe_stub stub = 0; stub < STUB_COUNT; stub++)
        shift_word(loading->code + stub * sizeof(void *),
                   loading->recorder->start - loading->file.header.recorder);
    FOR_EACH(held, loading->addresses)
    {
        if (held->import != NOWHERE)
            memcpy(loading->code + held->copy, &loading->program->imports.items[held->import].entry,
                   sizeof(uintptr_t));
        else if (loading->shift)
            shift_word(loading->code + held->copy, loading->shift);
    }
    FOR_EACH(island, copy->islands)
    island->address += loading->shift;
    FOR_EACH(trampoline, copy->trampolines)
    {
        trampoline->address += loading->shift;
        assemble_far_jump(&(struct assembler){.next = (uint8_t *)trampoline->address},
                          loading->code + loading->destinations.items[trampoline - copy->trampolines.items]);
    }
}

static bool seal_code(const struct loading *loading)
{
    FOR_EACH(page, loading->pages)
    if (!code_memory_seal(page->address, os_page_size()))
        return false;
    return code_memory_seal(loading->code, loading->file.header.size);
}

/* Both lists are as large as the code, so what has been read of them is dropped from memory on the way. */
static void apply_patches(const struct loading *loading)
{
    const struct undo_log *undo = &loading->undo;
    for (uint32_t i = 0; i < undo->saved.count; i++) {
        const struct saved_bytes *saved = &undo->saved.items[i];
        memcpy(loading->program->base + saved->offset, &loading->patches.items[i], saved->size);
        if ((i + 1) % PATCHES_AT_ONCE == 0 || i + 1 == undo->saved.count) {
            os_call(SYS_madvise, undo->saved.items, undo->saved.memory.size, MADV_DONTNEED);
            os_call(SYS_madvise, loading->patches.items, loading->patches.memory.size, MADV_DONTNEED);
        }
    }
}

static enum refusal install(struct loading *loading, struct module_copy *copy)
{
    const struct loaded_module *module = loading->program->module;
    if (!code_memory_open(module))
        return REFUSAL_NO_EXECUTABLE_MEMORY;
    apply_patches(loading);
    code_memory_close(module);
    HAND_OVER(copy->undo, loading->undo);
    HAND_OVER(copy->origins, loading->origins);
    HAND_OVER(copy->trampoline_pages, loading->pages);
    copy->measured = loading->measured;
    copies_activate(copy, loading->program, loading->code, loading->file.header.size);
    loading->measured = NULL;
    loading->code = NULL;
    return REFUSAL_NONE;
}

/* The recording hears of the layout only when nothing can make us try another file. */
static enum outcome load(struct loading *loading, struct module_copy *copy)
{
    const struct cache_header *header = &loading->file.header;
    loading->shift = loading->program->module->start - header->module;
    if (!reserve_addresses(loading))
        return OUTCOME_NO_FIT;
    if (!CACHE_FILE_READ_LIST(&loading->file, SECTION_LAYOUT, loading->layout.bytes))
        return OUTCOME_MISSING;
    if (layouts_foresee_counters(&loading->layout, header->counter_count) != header->counters)
        return OUTCOME_NO_FIT;
    if (!cache_file_is_intact(&loading->file))
        return OUTCOME_MISSING;
    if (!map_sections(loading, copy) || !tell_of_hooks(loading))
        return OUTCOME_FORBIDDEN;
    correct_addresses(loading, copy);
    if (!seal_code(loading))
        return OUTCOME_FORBIDDEN;
    enum refusal refusal = REFUSAL_NONE;
    struct layout *layout = layouts_add(loading->layout, header->counter_count, &refusal);
    loading->layout = (struct layout){0};
    if (!layout)
        return OUTCOME_FORBIDDEN;
    copy->layout_number = layout->number;
    layouts_publish(layout, refusal ? refusal : install(loading, copy));
    return OUTCOME_INSTALLED;
}

static enum outcome try_file(long descriptor, const struct cache_search *search, struct program *program,
                             struct loaded_module *module, struct module_copy *copy)
{
    struct loading loading = {
        .file.descriptor = descriptor,
        .program = program,
        .recorder = search->recorder,
        .layout = {.module = module, .is_compressed = true, .counts_at_end = program_counts_at_end(program)}};
    enum outcome outcome =
        cache_file_read_header(&loading.file, search->name.key) ? load(&loading, copy) : OUTCOME_MISSING;
    if (outcome == OUTCOME_INSTALLED)
        cache_directory_note_use(descriptor);
    loading_deinit(&loading);
    os_call(SYS_close, descriptor);
    return outcome;
}

/* If none fits, the name is left at one that is missing, or else at the one that was used longest ago. */
static enum outcome try_variants(long directory, struct cache_search *search, struct program *program,
                                 struct loaded_module *module, struct module_copy *copy)
{
    time_t oldest = INT64_MAX;
    for (struct cache_name name = {search->name.key, 0}; name.variant < MOST_VARIANTS; name.variant++) {
        struct stat status;
        long descriptor = cache_directory_open_file(directory, name, &status);
        enum outcome outcome =
            descriptor < 0 ? OUTCOME_MISSING : try_file(descriptor, search, program, module, copy);
        if (outcome == OUTCOME_INSTALLED || outcome == OUTCOME_FORBIDDEN)
            return outcome;
        time_t used = outcome == OUTCOME_MISSING ? INT64_MIN : status.st_mtime;
        if (used < oldest) {
            oldest = used;
            search->name = name;
        }
    }
    return OUTCOME_NO_FIT;
}

bool cache_install(struct cache_search *search, struct program *program, struct loaded_module *module,
                   struct module_copy *copy)
{
    if (!image_settings.text[SETTING_CACHE] || !cache_key_exists(program) || memory_is_short() ||
        !(search->recorder = modules_find((uintptr_t)cache_install)) || !search->recorder->build_id_size)
        return false;
    long directory = cache_directory_open();
    if (directory < 0)
        return false;
    search->name = (struct cache_name){cache_key_of(program, search->recorder), 0};
    program->is_for_cache = true;
    enum outcome outcome = program_is_sound(program) ? try_variants(directory, search, program, module, copy)
                                                     : OUTCOME_FORBIDDEN;
    program->is_for_cache = outcome == OUTCOME_NO_FIT;
    os_call(SYS_close, directory);
    return outcome == OUTCOME_INSTALLED;
}
