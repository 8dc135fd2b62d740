#include "preload/rewrite/aarch64/probe_stubs.h"

#include <string.h>

#include "preload/rewrite/aarch64/block_plan.h"
#include "preload/rewrite/aarch64/code_writer.h"
#include "preload/rewrite/memory/code_memory.h"
#include "recorder/os/memory.h"

#define SAVE_PAIR UINT32_C(0xa9bf7bf0)    /* stp x16, x30, [sp, #-16]! */
#define RESTORE_PAIR UINT32_C(0xa8c17bf0) /* ldp x16, x30, [sp], #16 */
#define JUMP_TO_CALL UINT32_C(0x80000000)

enum { PAIR_SIZE = 16 };

extern INTERNAL const char probe_entry[];

static struct probed_module *_Atomic modules;

struct probed_module *probed_modules_first(void)
{
    return modules;
}

static struct probed_module *find_unused(void)
{
    for (struct probed_module *probed = modules; probed; probed = probed->next)
        if (!probed->module)
            return probed;
    struct probed_module *added = memory_allocate(sizeof *added);
    if (added) {
        added->next = modules;
        modules = added;
    }
    return added;
}

static bool assemble_stub(struct stub *stub, const struct stub *first, const uint32_t *site)
{
    *stub = (struct stub){.save = SAVE_PAIR,
                          .call = a64_jump((uintptr_t)&stub->call, (uintptr_t)first) | JUMP_TO_CALL,
                          .resume = {RESTORE_PAIR, a64_jump((uintptr_t)&stub->resume[1], (uintptr_t)site)},
                          .bypass = {RESTORE_PAIR}};
    return assemble_moved(stub->bypass + 1, *site, (uintptr_t)site);
}

static void prepare_probe(struct hit_probe *probe, uintptr_t base, uint32_t offset, const struct stub *stub)
{
    uint32_t jump = a64_jump(base + offset, (uintptr_t)stub);
    *probe = (struct hit_probe){
        .offset = offset, .resume = offset, .state = PROBE_SPENT, .size = A64_SIZE, .step = A64_SIZE};
    memcpy(probe->original, (const void *)(base + offset), A64_SIZE);
    memcpy(probe->armed, &jump, A64_SIZE);
}

/* Its blocks are those from `first` on. Returns where the next function's begin. */
static uint32_t describe_function(struct probed_module *probed, struct block_plan *plan, uint32_t number,
                                  uint32_t first)
{
    struct hit_module *hits = probed->hits;
    uintptr_t base = hits->module->start;
    struct stub *stubs = probed->stubs + 1;
    uint32_t end = first;
    for (; end < plan->blocks.count && plan->blocks.items[end].start < hits->functions[number].end; end++) {
        uint32_t site = plan->sites.items[end].offset;
        if (site && !assemble_stub(&stubs[end], probed->stubs, (const uint32_t *)(base + site)))
            plan->blocks.items[end].flags &= ~BLOCK_ADDS_COUNTER;
    }
    uint32_t mark = hit_module_describe(hits, number, number, plan->blocks.items + first, end - first);
    if (mark == HIT_NO_MARK)
        hit_module_refuse(hits, number, REFUSAL_NO_MEMORY);
    for (uint32_t i = first; mark != HIT_NO_MARK && i < end; i++, mark++) {
        if (!(plan->blocks.items[i].flags & BLOCK_ADDS_COUNTER))
            continue;
        stubs[i].mark = mark;
        stubs[i].is_joined = plan->sites.items[i].is_joined;
        prepare_probe(hit_module_probe(hits, mark), base, plan->sites.items[i].offset, &stubs[i]);
    }
    return end;
}

static void describe(struct probed_module *probed, const struct code_map *map, struct block_plan *plan)
{
    struct hit_module *hits = probed->hits;
    for (uint32_t i = 0; !hits->is_published && i < map->functions.count; i++)
        hits->functions[i] =
            (struct hit_function){.start = map->functions.items[i].start, .end = map->functions.items[i].end};
    hit_module_publish(hits, REFUSAL_NONE);
    for (uint32_t i = 0, block = 0; i < map->functions.count; i++) {
        if (map->functions.items[i].refusal)
            hit_module_refuse(hits, i, map->functions.items[i].refusal);
        else
            block = describe_function(probed, plan, i, block);
    }
}

static enum refusal make_stubs(struct probed_module *probed, struct loaded_module *module,
                               const struct code_map *map, struct block_plan *plan)
{
    probed->protection = code_protection_of(module);
    probed->stub_count = 1 + plan->blocks.count;
    probed->mapped_size = round_up(probed->stub_count * sizeof(struct stub), os_page_size());
    if (!(probed->stubs = (struct stub *)code_memory_map_near(module, probed->mapped_size)))
        return REFUSAL_NO_MEMORY;
    enum refusal refusal = REFUSAL_NO_MEMORY;
    if ((probed->hits = hit_module_open(module, map->functions.count, plan->blocks.count))) {
        assemble_far_jump(&probed->stubs->save, probe_entry);
        describe(probed, map, plan);
        if (code_writer_seal(&probed->stubs->save, probed->mapped_size))
            return REFUSAL_NONE;
        refusal = REFUSAL_NO_EXECUTABLE_MEMORY;
        hit_module_withdraw(probed->hits, refusal);
        hit_module_close(probed->hits);
    }
    os_unmap(probed->stubs, probed->mapped_size);
    return refusal;
}

struct probed_module *probed_module_make(struct loaded_module *module, enum refusal *refusal)
{
    struct code_map map;
    struct block_plan plan = {0};
    struct probed_module *probed = find_unused();
    if (!(*refusal = code_map_init(&map, module)))
        *refusal = probed && block_plan_init(&plan, &map) ? make_stubs(probed, module, &map, &plan)
                                                          : REFUSAL_NO_MEMORY;
    block_plan_deinit(&plan);
    code_map_deinit(&map);
    if (*refusal)
        return NULL;
    probed->module = module;
    return probed;
}

void probed_module_remove(struct probed_module *probed)
{
    probed->module = NULL;
    hit_module_close(probed->hits);
    os_unmap(probed->stubs, probed->mapped_size);
}

const struct stub *probed_stub_at(uintptr_t address, struct probed_module **owner)
{
    FOR_EACH_PROBED(probed)
    {
        uintptr_t number = (address - (uintptr_t)probed->stubs) / sizeof(struct stub);
        if (number < probed->stub_count) {
            *owner = probed;
            return &probed->stubs[number];
        }
    }
    return NULL;
}

void probed_stub_find_original(uintptr_t address, struct original_address *original)
{
    struct probed_module *probed;
    const struct stub *stub = probed_stub_at(address, &probed);
    const uint32_t *next = (const uint32_t *)(address - address % A64_SIZE);
    if (!stub)
        return;
    if (stub == probed->stubs) {
        *original = (struct original_address){(uintptr_t)probe_entry, 0};
        return;
    }
    /* At a jump, the copy of the instruction has run, and may have moved the stack pointer. */
    const uint32_t *jump = a64_is_jump(*next) ? next : &stub->resume[1];
    bool has_pushed = next == &stub->call || next == stub->resume || next == stub->bypass;
    *original = (struct original_address){a64_target(*jump, (uintptr_t)jump), has_pushed ? PAIR_SIZE : 0};
}
