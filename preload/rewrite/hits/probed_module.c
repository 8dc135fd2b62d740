#include "preload/rewrite/hits/probed_module.h"

#include "preload/rewrite/hits/live_code.h"
#include "preload/rewrite/memory/code_memory.h"
#include "recorder/os/memory.h"

enum {
    /* Of code, at least. Past these limits, functions or blocks are not measured. */
    BYTES_FOR_A_MARK = 8,
    BYTES_FOR_A_TRAMPOLINE = 64,
    SPARE_TRAMPOLINES = 64,

    /* Where a stub's instructions end */
    STUB_AFTER_RED_ZONE = 5,
    STUB_AFTER_PUSH = 6,
    MOVE_STACK_SIZE = 5
};

extern INTERNAL const char probe_entry[];

static struct probed_module *_Atomic modules;

struct probed_module *probed_modules_first(void)
{
    return modules;
}

static size_t page_count(const struct program *program)
{
    return program->size / CPU_LEAST_PAGE_SIZE + 1;
}

static void reveal_page(const struct probed_module *probed, uint32_t start)
{
    const struct program *program = &probed->analysis.program;
    uint8_t *code = (uint8_t *)program->code;
    uint32_t end = start + CPU_LEAST_PAGE_SIZE;
    for (unsigned i = 0; i < program->module->segment_count; i++) {
        const Elf64_Phdr *segment = &program->module->segments[i];
        uint64_t first = program->module->bias + segment->p_vaddr - program->module->start;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && first < end &&
            first + segment->p_memsz > start)
            memcpy(code + start, program->base + start, CPU_LEAST_PAGE_SIZE);
    }
    if (!probed->triggers)
        return;
    uint32_t low = 0;
    for (uint32_t high = program->functions.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (program->functions.items[middle].start + LONG_JUMP_SIZE <= start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < program->functions.count && program->functions.items[low].start < end; low++)
        if (probed->triggers[low].is_armed)
            memcpy(code + program->functions.items[low].start, probed->triggers[low].beneath, LONG_JUMP_SIZE);
}

/* A page is copied before anything but triggers is written to it. */
static void reveal(const struct program *program, uint32_t offset, uint32_t size)
{
    const struct probed_module *probed =
        (const void *)((const char *)program - offsetof(struct probed_module, analysis.program));
    for (uint32_t page = offset / CPU_LEAST_PAGE_SIZE;
         page < page_count(program) && page * CPU_LEAST_PAGE_SIZE < offset + size; page++) {
        if (!probed->revealed[page])
            reveal_page(probed, page * CPU_LEAST_PAGE_SIZE);
        probed->revealed[page] = true;
    }
}

static struct probed_module *find_unused(void)
{
    struct probed_module *probed = modules;
    while (probed && probed->module)
        probed = probed->next;
    if (!probed && (probed = memory_allocate(sizeof *probed))) {
        probed->next = modules;
        modules = probed;
    }
    return probed;
}

static bool map_originals(struct probed_module *probed)
{
    struct program *program = &probed->analysis.program;
    probed->revealed = memory_allocate(page_count(program));
    probed->protections = memory_allocate(page_count(program));
    const uint8_t *code = memory_map_pages((page_count(program) + 1) * CPU_LEAST_PAGE_SIZE);
    if (code) {
        program->code = code;
        program->reveal = reveal;
    }
    return code && probed->revealed && probed->protections;
}

static uint32_t code_size(const struct program *program)
{
    return program->functions.items[program->functions.count - 1].end - program->functions.items[0].start;
}

static enum refusal map_stubs(struct probed_module *probed, struct loaded_module *module)
{
    const struct program *program = &probed->analysis.program;
    uint32_t count = program->functions.count;
    uint32_t mark_limit = code_size(program) / BYTES_FOR_A_MARK + HIT_SHEET_SIZE;
    probed->trampoline_limit = code_size(program) / BYTES_FOR_A_TRAMPOLINE + SPARE_TRAMPOLINES;
    probed->stubs_size = round_up((size_t)(1 + count + mark_limit) * STUB_SIZE, os_page_size());
    probed->mapped_size = probed->stubs_size + probed->trampoline_limit * sizeof(struct trampoline);
    if (!(probed->triggers = memory_allocate(count * sizeof *probed->triggers)) ||
        !(probed->stubs = code_memory_map_near(module, probed->mapped_size)))
        return REFUSAL_NO_MEMORY;
    probed->trampolines = (struct trampoline *)(probed->stubs + probed->stubs_size);
    if (!live_code_is_allowed(program->base) || !code_memory_seal(probed->stubs, probed->mapped_size) ||
        !code_memory_open(module))
        return REFUSAL_NO_EXECUTABLE_MEMORY;
    code_memory_close(module);
    probed->hits = hit_module_open(module, count, mark_limit);
    return probed->hits && probed_module_write_stubs(probed) ? REFUSAL_NONE : REFUSAL_NO_MEMORY;
}

/* Lookups may be walking past it. */
static void clear(struct probed_module *probed)
{
    size_t kept = offsetof(struct probed_module, hits);
    memset((char *)probed + kept, 0, sizeof *probed - kept);
}

static void release(struct probed_module *probed)
{
    struct program *program = &probed->analysis.program;
    if (probed->stubs)
        os_unmap(probed->stubs, probed->mapped_size);
    if (program->reveal)
        os_unmap((void *)program->code, (page_count(program) + 1) * CPU_LEAST_PAGE_SIZE);
    memory_free(probed->triggers, program->functions.count * sizeof *probed->triggers);
    memory_free(probed->revealed, page_count(program));
    memory_free(probed->protections, page_count(program));
    on_demand_deinit(&probed->analysis);
    clear(probed);
}

enum refusal probed_module_make(struct loaded_module *module, struct probed_module **made)
{
    struct probed_module *probed = find_unused();
    if (!probed)
        return REFUSAL_NO_MEMORY;
    /* A fork may have cut another thread's attempt short. */
    clear(probed);
    struct program *program = &probed->analysis.program;
    program_init(program, module);
    if (!program->refusal && !map_originals(probed))
        program->refusal = REFUSAL_NO_MEMORY;
    enum refusal refusal = on_demand_begin(&probed->analysis) ? map_stubs(probed, module) : program->refusal;
    live_code_close();
    if (refusal)
        release(probed);
    else
        (*made = probed)->module = module;
    return refusal;
}

void probed_module_remove(struct probed_module *probed)
{
    probed->module = NULL;
    hit_module_close(probed->hits);
    release(probed);
}

struct probed_module *probed_module_holding(uintptr_t address)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        if (program_offset(&probed->analysis.program, address) != NOWHERE)
            return probed;
    }
    return NULL;
}

struct probed_module *probed_module_of_stub(uintptr_t address)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        if (address - (uintptr_t)probed->stubs < probed->mapped_size)
            return probed;
    }
    return NULL;
}

/* All stubs are alike: probe_entry knows each by its return address, and fills in where to go on. */
static void assemble_stub(const struct probed_module *probed, uint8_t *address)
{
    uint8_t bytes[STUB_SIZE] = {
        0x48,
        0x8d,
        0x64,
        0x24,
        0x80, /* lea -128(%rsp), %rsp */
        0x50, /* push %rax */
        0xff,
        0x15,
        0,
        0,
        0,
        0, /* call *stubs(%rip) */
        0xc2,
        0x80,
        0x00, /* ret $128 */
        OPCODE_BREAKPOINT,
    };
    int32_t distance = (int32_t)(probed->stubs - (address + 12));
    memcpy(bytes + 8, &distance, sizeof distance);
    const char *entry = probe_entry;
    if (address == probed->stubs)
        memcpy(bytes, (const void *)&entry, sizeof entry);
    live_code_put(address, bytes, sizeof bytes);
}

bool probed_module_write_stubs(struct probed_module *probed)
{
    uint8_t *start = probed->stubs + (size_t)probed->stub_count * STUB_SIZE;
    uint8_t *end =
        (uint8_t *)round_up((uintptr_t)probed_mark_stub(probed, probed->hits->mark_count), os_page_size());
    if (start >= end)
        return true;
    if (!live_code_open(start, (size_t)(end - start), CODE_PROTECTION, CODE_PROTECTION))
        return false;
    for (uint8_t *stub = start; stub < end; stub += STUB_SIZE)
        assemble_stub(probed, stub);
    probed->stub_count = (uint32_t)((end - probed->stubs) / STUB_SIZE);
    return true;
}

static void write_jump(uint8_t *bytes, const uint8_t *address, const uint8_t *target)
{
    int32_t distance = (int32_t)((uintptr_t)target - (uintptr_t)address - LONG_JUMP_SIZE);
    bytes[0] = OPCODE_LONG_JUMP;
    memcpy(bytes + 1, &distance, sizeof distance);
}

void probed_module_jump(const struct probed_module *probed, uint32_t offset, const uint8_t *target,
                        uint8_t bytes[LONG_JUMP_SIZE])
{
    write_jump(bytes, probed->analysis.program.base + offset, target);
}

static struct trampoline *add_trampoline(struct probed_module *probed, struct trampoline *draft,
                                         const uint8_t *target)
{
    struct trampoline *added = &probed->trampolines[probed->trampoline_count];
    write_jump(draft->code + draft->lead + draft->size, added->code + draft->lead + draft->size, target);
    if (probed->trampoline_count == probed->trampoline_limit ||
        !live_code_open(added->code, sizeof *added, CODE_PROTECTION, CODE_PROTECTION))
        return NULL;
    live_code_put(added->code, draft->code, sizeof *added);
    probed->trampoline_count++;
    return added;
}

struct trampoline *probed_module_move(struct probed_module *probed, uint32_t offset, uint32_t size,
                                      enum trampoline_use use)
{
    struct program *program = &probed->analysis.program;
    struct trampoline draft = {.code = {0x0f, 0x1f, 0x44, 0x00, 0x00}, /* nop */
                               .offset = offset,
                               .lead = use == TRAMPOLINE_OF_ENTRY ? LONG_JUMP_SIZE : 0,
                               .size = (uint8_t)size,
                               .use = use};
    uint8_t *moved = memcpy(draft.code + draft.lead, program->code + offset, size);
    int64_t shift = (int64_t)((uintptr_t)program->base + offset -
                              (uintptr_t)(probed->trampolines[probed->trampoline_count].code + draft.lead));
    for (uint32_t at = 0; at < size;) {
        struct instruction instruction = program_decode(program, offset + at, offset + size);
        if (instruction_is_relative(instruction)) {
            int64_t distance = read_int32(moved + at + instruction.field) + shift;
            if (distance != (int32_t)distance)
                return NULL;
            memcpy(moved + at + instruction.field, &distance, sizeof(int32_t));
        }
        at += instruction.size;
    }
    return add_trampoline(probed, &draft, program->base + offset + size);
}

struct trampoline *probed_module_undo_call(struct probed_module *probed, uint32_t offset, const uint8_t *stub)
{
    struct trampoline draft = {.code = {0x48, 0x8d, 0x64, 0x24, 0x08}, /* lea 8(%rsp), %rsp */
                               .offset = offset,
                               .lead = MOVE_STACK_SIZE,
                               .use = TRAMPOLINE_OF_CALL};
    return add_trampoline(probed, &draft, stub);
}

static int protection_at(const struct probed_module *probed, uint32_t offset)
{
    uint8_t given = probed->protections[offset / CPU_LEAST_PAGE_SIZE];
    return given ? given & ~PROTECTION_GIVEN : CODE_PROTECTION;
}

bool probed_module_open(const struct probed_module *probed, uint32_t offset, size_t size)
{
    return live_code_open(probed->analysis.program.base + offset, size, protection_at(probed, offset),
                          protection_at(probed, offset + (uint32_t)size - 1));
}

/* The offset that a stub goes on at, or NOWHERE. */
static uint32_t site_of_stub(const struct probed_module *probed, uintptr_t address)
{
    const struct program *program = &probed->analysis.program;
    uint32_t number = probed_stub_number(probed, address);
    if (number < program->functions.count)
        return program->functions.items[number].start;
    uint32_t mark = number - program->functions.count;
    return mark < probed->hits->mark_count ? hit_module_probe(probed->hits, mark)->resume : NOWHERE;
}

static struct original_address find_beside(const struct probed_module *probed, uintptr_t address)
{
    uintptr_t base = (uintptr_t)probed->analysis.program.base;
    if (address < (uintptr_t)probed->trampolines) {
        uint32_t site = site_of_stub(probed, address), at = address % STUB_SIZE;
        uintptr_t pushed = at < STUB_AFTER_RED_ZONE ? 0
                           : at < STUB_AFTER_PUSH   ? RED_ZONE_SIZE
                                                    : RED_ZONE_SIZE + sizeof(uintptr_t);
        return (struct original_address){site == NOWHERE ? 0 : base + site, pushed};
    }
    const struct trampoline *trampoline =
        probed->trampolines + (address - (uintptr_t)probed->trampolines) / sizeof *trampoline;
    uintptr_t at = address - (uintptr_t)trampoline->code;
    if (at >= trampoline->lead)
        return (struct original_address){base + trampoline->offset + at - trampoline->lead, 0};
    return (struct original_address){base + trampoline->offset,
                                     trampoline->use == TRAMPOLINE_OF_CALL ? sizeof(uintptr_t) : 0};
}

/* An island is known by the stub that it leads to. */
static uint32_t site_of_island(const struct probed_module *probed, uintptr_t address)
{
    const struct program *program = &probed->analysis.program;
    uint32_t offset = program_offset(program, address);
    if (!program_has_code(program, offset, LONG_JUMP_SIZE) || !(protection_at(probed, offset) & PROT_READ) ||
        !(protection_at(probed, offset + LONG_JUMP_SIZE - 1) & PROT_READ) ||
        program->base[offset] != OPCODE_LONG_JUMP)
        return NOWHERE;
    uintptr_t target = address + LONG_JUMP_SIZE + read_int32(program->base + offset + 1);
    uint32_t site =
        target - (uintptr_t)probed->stubs < probed->stubs_size ? site_of_stub(probed, target) : NOWHERE;
    return site == offset ? NOWHERE : site;
}

void probed_modules_find_original(uintptr_t address, struct original_address *original)
{
    const struct probed_module *probed = probed_module_of_stub(address);
    if (probed) {
        *original = find_beside(probed, address);
    } else if ((probed = probed_module_holding(address))) {
        uint32_t site = site_of_island(probed, address);
        if (site != NOWHERE)
            *original = (struct original_address){(uintptr_t)probed->analysis.program.base + site, 0};
    }
}
