#include "preload/rewrite/aarch64/code_map.h"

#include "a64.h"
#include "recorder/elf/eh_frame.h"
#include "recorder/elf/landing_pads.h"
#include "recorder/os/memory.h"

#define DEBUGGER_BREAKPOINT UINT32_C(0xd4200000) /* brk #0 */
#define RSEQ_SIGNATURE UINT32_C(0xd428bc00)

enum { LOOK_AHEAD = 8 * A64_SIZE };

static size_t targets_size(const struct code_map *map)
{
    return (map->module->end - map->module->start) / 32 + 1;
}

static struct mapped_function *function_at(const struct code_map *map, uintptr_t address)
{
    uintptr_t offset = address - map->module->start;
    uint32_t low = 0;
    for (uint32_t high = map->functions.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (map->functions.items[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    struct mapped_function *found = low < map->functions.count ? &map->functions.items[low] : NULL;
    return found && found->start <= offset ? found : NULL;
}

static void add_target(struct code_map *map, uintptr_t address)
{
    uintptr_t offset = address - map->module->start;
    if (address >= map->module->start && address < map->module->end)
        map->targets[offset / 32] |= 1 << offset / A64_SIZE % 8;
}

static bool add_landing_pads(struct code_map *map, const struct fde *fde)
{
    struct landing_pads pads = landing_pads_of(map->module, fde->exception_table, fde->start, fde->size);
    while (landing_pads_next(&pads))
        add_target(map, pads.address);
    return !pads.calls.failed;
}

static void add_function(struct code_map *map, const struct fde *fde)
{
    const Elf64_Phdr *segment = module_segment_of(map->module, fde->start, fde->size);
    uint32_t start = (uint32_t)(fde->start - map->module->start);
    if (!fde->size || !segment || (segment->p_flags & (PF_X | PF_W)) != PF_X ||
        (fde->start | fde->size) % A64_SIZE ||
        (map->functions.count && start < map->functions.items[map->functions.count - 1].end))
        return;
    bool is_usual = !fde->is_signal_frame && !fde->has_unknown_data &&
                    (!fde->exception_table || add_landing_pads(map, fde));
    add_target(map, fde->start);
    LIST_ADD(map->functions, start, start + (uint32_t)fde->size,
             is_usual ? REFUSAL_NONE : REFUSAL_UNWIND_TABLE, false);
}

/* smstart, with or without ZA. A system call ends streaming mode, and clears its registers. */
static bool starts_streaming(uint32_t instruction)
{
    return (instruction & 0xfffffbff) == 0xd503437f;
}

static bool uses_as_base(uint32_t instruction, unsigned base)
{
    return (instruction & 0x0a000000) == 0x08000000 && !a64_is_literal_load(instruction) &&
           a64_source(instruction) == base;
}

/* Whether the address that the instruction at `offset` has made is soon used to load or store. */
static bool is_dereferenced(const struct code_map *map, const struct mapped_function *function,
                            uint32_t offset)
{
    unsigned base = a64_destination(code_map_instruction(map, offset));
    for (uint32_t at = offset + A64_SIZE; at < function->end && at <= offset + LOOK_AHEAD; at += A64_SIZE) {
        uint32_t instruction = code_map_instruction(map, at);
        if (uses_as_base(instruction, base))
            return true;
        if (a64_is_indirect(instruction) || a64_is_jump(instruction) || a64_is_call(instruction))
            break;
    }
    return false;
}

/* Without PIE, _start ends with such a way to main. */
static bool is_mere_jump(const struct code_map *map, const struct mapped_function *function,
                         uintptr_t address)
{
    const uint32_t *code = (const uint32_t *)address;
    return (uintptr_t)(code + 2) == map->module->start + function->end &&
           (code[0] == A64_NOP || a64_is_landing_pad(code[0])) && a64_is_jump(code[1]);
}

/* Compilers take addresses within a function only for its own jump tables and computed gotos. Anything else
 * may be data, which a probe would damage. */
static void note_address(struct code_map *map, const struct mapped_function *user, uint32_t offset,
                         uintptr_t address)
{
    struct mapped_function *holder = function_at(map, address);
    if (!holder || holder->refusal || address == map->module->start + holder->start)
        return;
    if (holder != user || is_dereferenced(map, user, offset) ||
        !(user->has_indirect_jump || is_mere_jump(map, user, address)))
        holder->refusal = REFUSAL_READ_AS_DATA;
    else if (!user->has_indirect_jump)
        add_target(map, address);
}

static void note_page(struct code_map *map, const struct mapped_function *user, uint32_t offset,
                      uintptr_t page)
{
    unsigned base = a64_destination(code_map_instruction(map, offset));
    for (uint32_t at = offset + A64_SIZE; at < user->end && at <= offset + LOOK_AHEAD; at += A64_SIZE) {
        uint32_t instruction = code_map_instruction(map, at);
        if (a64_is_add(instruction) && a64_source(instruction) == base)
            note_address(map, user, at, page + a64_immediate(instruction));
        if (a64_destination(instruction) == base || a64_is_indirect(instruction) || a64_is_jump(instruction))
            return;
    }
}

static void scan_instruction(struct code_map *map, struct mapped_function *function, uint32_t offset)
{
    uint32_t instruction = code_map_instruction(map, offset);
    uintptr_t target = a64_target(instruction, map->module->start + offset);
    struct mapped_function *holder;
    if (a64_is_jump(instruction) || a64_is_call(instruction) || a64_is_branch(instruction))
        add_target(map, target);
    else if (a64_is_adr(instruction))
        note_address(map, function, offset, target);
    else if (a64_is_adrp(instruction))
        note_page(map, function, offset, target);
    else if (a64_is_literal_load(instruction) && (holder = function_at(map, target)))
        holder->refusal = REFUSAL_READ_AS_DATA;
    else if (instruction == DEBUGGER_BREAKPOINT)
        function->refusal = REFUSAL_BREAKPOINT;
    else if (instruction == RSEQ_SIGNATURE)
        function->refusal = REFUSAL_RESTARTABLE;
}

static bool scan_function(struct code_map *map, struct mapped_function *function)
{
    for (uint32_t offset = function->start; offset < function->end; offset += A64_SIZE) {
        function->has_indirect_jump |= a64_is_indirect_jump(code_map_instruction(map, offset));
        if (starts_streaming(code_map_instruction(map, offset)))
            return false;
    }
    for (uint32_t offset = function->start; offset < function->end; offset += A64_SIZE)
        scan_instruction(map, function, offset);
    return true;
}

enum refusal code_map_init(struct code_map *map, const struct loaded_module *module)
{
    *map = (struct code_map){.module = module};
    if (module->end - module->start > CPU_JUMP_REACH)
        return REFUSAL_TOO_LARGE;
    if (!(map->targets = memory_allocate(targets_size(map))))
        return REFUSAL_NO_MEMORY;
    struct eh_frame_index index = eh_frame_index_of(module);
    struct fde fde;
    for (size_t row = 0; row < index.count; row++)
        if (eh_frame_read_fde(module, eh_frame_index_fde(&index, row), &fde))
            add_function(map, &fde);
    if (map->functions.memory.failed)
        return REFUSAL_NO_MEMORY;
    FOR_EACH(function, map->functions)
    if (!scan_function(map, function))
        return REFUSAL_STREAMING_MODE;
    return map->functions.count ? REFUSAL_NONE : REFUSAL_NO_UNWIND_TABLE;
}

void code_map_deinit(struct code_map *map)
{
    LIST_FREE(map->functions);
    memory_free(map->targets, targets_size(map));
}
