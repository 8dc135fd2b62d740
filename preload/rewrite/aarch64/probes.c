#include "preload/rewrite/aarch64/probes.h"

#include <errno.h>
#include <string.h>

#include "call_stubs.h"
#include "preload/rewrite/aarch64/code_writer.h"
#include "preload/rewrite/aarch64/probe_stubs.h"
#include "recorder/base/hit_change.h"
#include "recorder/hits/hit_control.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/file/output.h"

static uint64_t enter(void)
{
    uint64_t signals = os_block_signals();
    /* After a fork that no hook saw. */
    if (!recording_gate.has_tried) {
        int saved_errno = errno;
        image_ensure_started();
        errno = saved_errno;
    }
    hits_lock();
    return signals;
}

static void leave(uint64_t signals)
{
    code_writer_close();
    hits_unlock();
    os_restore_signals(signals);
}

static uint32_t *site_of(const struct probed_module *probed, const struct hit_probe *probe)
{
    return (uint32_t *)(probed->hits->module->start + probe->offset);
}

static bool holds(const struct probed_module *probed, const struct hit_probe *probe, const uint8_t *bytes)
{
    return memcmp(site_of(probed, probe), bytes, A64_SIZE) == 0;
}

/* Changes nothing unless the instruction is `expected`: the program or a debugger may have put its own there.
 */
static bool replace(const struct probed_module *probed, const struct hit_probe *probe,
                    const uint8_t *expected, const uint8_t *bytes)
{
    uint32_t instruction;
    memcpy(&instruction, bytes, sizeof instruction);
    return holds(probed, probe, expected) &&
           code_writer_store(site_of(probed, probe), instruction, probed->protection);
}

/* The state changes first, so that a child that is forked meanwhile does not take the block for watched. */
static void take_out(const struct probed_module *probed, struct hit_probe *probe, enum hit_probe_state state)
{
    if (probe->state == PROBE_ABSENT)
        return;
    probe->state = state;
    replace(probed, probe, probe->armed, probe->original);
}

static bool put_in(const struct probed_module *probed, struct hit_probe *probe)
{
    if (holds(probed, probe, probe->armed) || replace(probed, probe, probe->original, probe->armed))
        __atomic_store_n(&probe->state, PROBE_ARMED, __ATOMIC_RELEASE);
    return probe->state == PROBE_ARMED;
}

void probes_serve(const uint32_t **next)
{
    uint64_t signals = enter();
    struct probed_module *probed;
    const struct stub *stub = probed_stub_at((uintptr_t)*next, &probed), *served = stub;
    do {
        hit_module_mark(probed->hits, served->mark, HIT_RAN);
        take_out(probed, hit_module_probe(probed->hits, served->mark), PROBE_SPENT);
    } while (++served < probed->stubs + probed->stub_count && served->is_joined);
    const struct hit_probe *probe = hit_module_probe(probed->hits, stub->mark);
    if (!holds(probed, probe, probe->original))
        *next = stub->bypass;
    leave(signals);
}

static void withdraw(struct probed_module *probed, enum refusal refusal)
{
    if (refusal)
        hit_module_withdraw(probed->hits, refusal);
    for (uint32_t mark = 0; mark < probed->hits->mark_count; mark++)
        take_out(probed, hit_module_probe(probed->hits, mark), refusal ? PROBE_ABSENT : PROBE_SPENT);
}

static void put_all_in(struct probed_module *probed)
{
    for (uint32_t mark = 0; mark < probed->hits->mark_count; mark++) {
        struct hit_probe *probe = hit_module_probe(probed->hits, mark);
        if (probe->state == PROBE_SPENT && !put_in(probed, probe))
            withdraw(probed, REFUSAL_NO_EXECUTABLE_MEMORY);
    }
}

/* A probe covers one instruction, so it can go back at any time. */
static void put_due_probes_back(void)
{
    FOR_EACH_PROBED(probed)
    {
        for (uint32_t mark = 0; mark < probed->hits->mark_count; mark++) {
            const struct hit_marks *marks = hit_sheet_marks(probed->hits->sheets[mark / HIT_SHEET_SIZE]);
            struct hit_probe *probe = hit_module_probe(probed->hits, mark);
            if (marks && hit_probe_is_due(probe, marks->marks[mark % HIT_SHEET_SIZE]))
                put_in(probed, probe);
        }
    }
    code_writer_close();
}

static struct probed_module *find(uintptr_t address)
{
    FOR_EACH_PROBED(probed)
    {
        if (address >= probed->hits->module->start && address < probed->hits->module->end)
            return probed;
    }
    return NULL;
}

static void add(struct loaded_module *module, enum refusal refusal)
{
    module_id(module);
    call_stubs_prepare();
    frames_set_copy_resolver(probed_stub_find_original);
    hit_control_set_armer(put_due_probes_back);
    struct probed_module *probed = refusal ? NULL : probed_module_make(module, &refusal);
    if (probed && !image_is_attaching)
        put_all_in(probed);
    if (probed)
        return;
    struct hit_module *hits = hit_module_open(module, 0, 0);
    if (hits)
        hit_module_publish(hits, refusal);
    else
        output_fail(-ENOMEM);
}

void probes_add_module(struct loaded_module *module, enum refusal refusal)
{
    int saved_errno = errno;
    uint64_t signals = enter();
    if (!find(module->start))
        add(module, refusal);
    leave(signals);
    errno = saved_errno;
}

void probes_remove_all(enum refusal refusal)
{
    if (!probed_modules_first())
        return;
    uint64_t signals = enter();
    FOR_EACH_PROBED(probed)
    {
        withdraw(probed, refusal);
    }
    leave(signals);
}

static void give_back_in(struct probed_module *probed, uintptr_t start, uintptr_t end)
{
    struct hit_module *hits = probed->hits;
    for (uint32_t number = 0; number < hits->function_count; number++) {
        const struct hit_function *function = &hits->functions[number];
        if (hits->module->start + function->end <= start || hits->module->start + function->start >= end)
            continue;
        hit_module_refuse(hits, number, REFUSAL_PATCHED);
        for (uint32_t i = 0; i < function->block_count; i++)
            take_out(probed, hit_module_probe(hits, function->first_mark + i), PROBE_ABSENT);
    }
}

void probes_give_back(uintptr_t start, uintptr_t end, int protection)
{
    FOR_EACH_PROBED(probed)
    {
        const struct loaded_module *module = probed->hits->module;
        if (start >= end || end <= module->start || start >= module->end || protection == probed->protection)
            continue;
        uint64_t signals = enter();
        if (probed->module)
            give_back_in(probed, start, end);
        leave(signals);
    }
}

bool probes_hold(uintptr_t address)
{
    return find(address);
}

bool probes_are_allowed(void)
{
    FOR_EACH_PROBED(probed)
    {
        if (!code_writer_is_allowed(probed->hits->module->start, probed->protection))
            return false;
    }
    return true;
}

static void forget_module(struct loaded_module *module)
{
    FOR_EACH_PROBED(probed)
    {
        if (probed->module != module)
            continue;
        uint64_t signals = enter();
        probed_module_remove(probed);
        leave(signals);
    }
}

const struct observer probes_observer = {
    .forked = code_writer_close, .forked_unrecorded = code_writer_close, .module_unloaded = forget_module};
