#include "preload/rewrite/analysis/program.h"

#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"

static size_t index_size(const struct program *program)
{
    return (program->size / BLOCK_INDEX_GRAIN + 1) * sizeof *program->block_index;
}

/* Past the end, so that the bytes after the last instruction can be looked at. */
static size_t marks_size(const struct program *program)
{
    return program->size + os_page_size();
}

void program_init(struct program *program, const struct loaded_module *module)
{
    *program = (struct program){
        .module = module, .base = (uint8_t *)module->start, .code = (uint8_t *)module->start};
    uint64_t size = 0;
    for (unsigned i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uint64_t end = module->bias + segment->p_vaddr + segment->p_memsz - module->start;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && end > size)
            size = end;
    }
    if (size >= 1U << OFFSET_BITS) {
        program->refusal = REFUSAL_TOO_LARGE;
        return;
    }
    program->size = (uint32_t)size;
    program->marks = memory_map_pages(marks_size(program));
    program->block_index = memory_map_pages(index_size(program));
    if (!program->marks || !program->block_index)
        program->refusal = REFUSAL_NO_MEMORY;
}

void program_deinit(struct program *program)
{
    if (program->marks)
        os_unmap(program->marks, marks_size(program));
    if (program->block_index)
        os_unmap(program->block_index, index_size(program));
    FOR_EACH(page, program->trampoline_pages)
    os_unmap(page->address, os_page_size());
    LIST_FREE(program->cache.entries);
    LIST_FREE(program->functions);
    LIST_FREE(program->instructions);
    LIST_FREE(program->references);
    LIST_FREE(program->tables);
    LIST_FREE(program->probe_points);
    LIST_FREE(program->address_tables);
    LIST_FREE(program->blocks);
    LIST_FREE(program->cases);
    LIST_FREE(program->sites);
    LIST_FREE(program->held_addresses);
    LIST_FREE(program->imports);
    LIST_FREE(program->providers);
    LIST_FREE(program->trampoline_pages);
}

bool program_is_sound(struct program *program)
{
    if (program->functions.memory.failed || program->references.memory.failed ||
        program->tables.memory.failed || program->probe_points.memory.failed ||
        program->address_tables.memory.failed || program->blocks.memory.failed ||
        program->cases.memory.failed || program->sites.memory.failed || program->imports.memory.failed)
        program->refusal = REFUSAL_NO_MEMORY;
    return !program->refusal;
}

bool program_is_overdue(const struct program *program)
{
    return program->deadline && clock_monotonic_ns() > program->deadline;
}

bool program_has_code(const struct program *program, uint32_t offset, size_t size)
{
    const Elf64_Phdr *segment = module_segment_of(program->module, (uintptr_t)program->base + offset, size);
    return segment && segment->p_flags & PF_X;
}

struct function *program_function_at(const struct program *program, uint32_t offset)
{
    struct function *first = program->functions.items;
    uint32_t count = program->functions.count;
    if (!count || offset < first->start || offset >= first[count - 1].end)
        return NULL;
    for (; count > 1; count -= count / 2)
        first += first[count / 2].start <= offset ? count / 2 : 0;
    return offset < first->end ? first : NULL;
}

void program_refer(struct program *program, uint32_t from, uint32_t target, enum reference_kind kind)
{
    if (target == NOWHERE)
        return;
    const struct function *to = program_function_at(program, target);
    if (!to || kind >= REFERENCE_ADDRESS)
        program->marks[target] |= MARK_REFERRED;
    if (to && (kind < REFERENCE_ADDRESS || target != to->start || to->is_split_part))
        LIST_ADD(program->references, from, function_number(program, to), target, kind);
}
