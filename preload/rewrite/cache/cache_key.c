#include "preload/rewrite/cache/cache_key.h"

#include "preload/rewrite/cache/digest.h"
#include "preload/rewrite/plan/imports.h"
#include "preload/rewrite/plan/providers.h"
#include "recorder/base/content_hash.h"
#include "recorder/coverage/counters.h"
#include "recorder/elf/dynamic.h"
#include "recorder/state/image.h"

enum { LEAST_CODE_SIZE = 1 << 20 /* which takes about 50 ms to rewrite */ };

static size_t code_size(const struct loaded_module *module)
{
    size_t size = 0;
    for (unsigned i = 0; i < module->segment_count; i++)
        if (module->segments[i].p_type == PT_LOAD && module->segments[i].p_flags & PF_X)
            size += module->segments[i].p_filesz;
    return size;
}

/* These read symbols from other files, tell the recording of what they find, or put the recorder's own
 * variables into the copy. */
/* Keeping the slowest calls changes no code. */
static bool has_options_for_calls(const struct program *program)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting_is_of_calls(setting) && setting != SETTING_KEEP_SLOWEST && image_settings.text[setting])
            return true;
    return program->traces_library_calls;
}

/* Code with relocations, and data that constructors have changed, would get a new key in each process. */
bool cache_key_exists(const struct program *program)
{
    const struct loaded_module *module = program->module;
    return code_size(module) >= LEAST_CODE_SIZE && module->is_fresh && !has_options_for_calls(program) &&
           !dynamic_of_module(module).has_text_relocations;
}

/* From memory, and not by the build id: that stays when a file is patched, or a debugger sets a breakpoint.
 */
static uint64_t add_constants(uint64_t key, const struct loaded_module *module)
{
    for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
         segment++)
        if (content_hash_covers(segment))
            key = digest_bytes(digest_word(key, segment->p_vaddr),
                               (const void *)(module->bias + segment->p_vaddr), segment->p_filesz);
    return key;
}

/* The analysis takes note of the words that point into the module. Which those are depends on whose symbols
 * the loader has chosen. */
static uint64_t add_pointers(uint64_t key, const struct loaded_module *module, const Elf64_Phdr *segment)
{
    uintptr_t start = module->bias + segment->p_vaddr, end = start + segment->p_filesz, value;
    for (uintptr_t address = round_up(start, sizeof value); address + sizeof value <= end;
         address += sizeof value) {
        memcpy(&value, (const void *)address, sizeof value);
        if (value - module->start < module->end - module->start)
            key = digest_word(key, (address - module->start) << 32 ^ (value - module->start));
    }
    return key;
}

/* Whether a call needs a check after it depends on whether its callee is measured. */
static uint64_t add_imports(uint64_t key, struct program *program)
{
    imports_read(program);
    FOR_EACH(import, program->imports)
    {
        if (!import->name)
            continue;
        providers_resolve(program, import);
        key = digest_word(key, (uint64_t)program_offset(program, import->entry) << 2 |
                                   (import->entry != 0) << 1 | import->may_be_measured);
    }
    return key;
}

uint64_t cache_key_of(struct program *program, const struct loaded_module *recorder)
{
    const struct loaded_module *module = program->module;
    uint64_t key = add_constants(digest_bytes(0, recorder->build_id, recorder->build_id_size), module);
    for (const Elf64_Phdr *segment = module->segments; segment < module->segments + module->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == (PF_R | PF_W))
            key = add_pointers(key, module, segment);
    key = digest_word(key, !module->bias << 3 | module->is_executable << 2 | program->counts << 1 |
                               program->traces_calls);
    if (program->counts)
        key = digest_word(key, (uint64_t)counters_thread_flag_offset());
    return program->traces_calls ? add_imports(key, program) : key;
}
