#include "preload/rewrite/hits/hits.h"

#include <errno.h>

#include "call_stubs.h"
#include "preload/rewrite/hits/hazards.h"
#include "preload/rewrite/hits/live_code.h"
#include "preload/rewrite/hits/memory_file.h"
#include "preload/rewrite/hits/probes.h"
#include "preload/rewrite/hits/rearm.h"
#include "recorder/hits/hit_control.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/file/output.h"

enum { OWN_STACK_SIZE = 256 << 10, NO_PROTECTION_CHANGE = -1 };

/* One is enough, as it is used under the lock. */
static uint8_t *own_stack;

/* The command then takes the probes out at a detach, and no thread of the program's is held up by that. */
static bool has_running_modules;

struct section {
    int saved_errno;
    uint64_t signals;
};

static struct section enter(void)
{
    struct section section = {errno, os_block_signals()};
    image_ensure_started();
    hits_lock();
    return section;
}

static void leave(struct section section)
{
    live_code_close();
    hits_unlock();
    os_restore_signals(section.signals);
    errno = section.saved_errno;
}

static void withdraw_all(enum refusal refusal)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        probes_withdraw(probed, refusal);
    }
}

static void serve(void *argument)
{
    struct stub_frame *frame = argument;
    struct probed_module *probed = probed_module_of_stub(frame->stub);
    uint32_t number = probed_stub_number(probed, frame->stub);
    uint32_t trigger_count = probed->analysis.program.functions.count;
    if (!has_running_modules && image_status() && recording_control_state() == CONTROL_DETACHED)
        withdraw_all(REFUSAL_NONE);
    frame->resume = number < trigger_count ? probes_fire_trigger(probed, number)
                                           : probes_fire(probed, number - trigger_count);
    live_code_close();
}

static void serve_with_vectors_saved(void *frame)
{
    call_with_vectors_saved(frame, NULL, NULL, serve);
}

static void start_image(void *unused)
{
    (void)unused;
    image_ensure_started();
}

static bool serve_alone(struct stub_frame *frame)
{
    if (!memory_file_is_alone() || recording_peek(RECORDED_HITS) < RECORDING_HIDDEN)
        return false;
    struct probed_module *probed = probed_module_of_stub(frame->stub);
    uint32_t number = probed_stub_number(probed, frame->stub),
             trigger_count = probed->analysis.program.functions.count;
    return number >= trigger_count && (frame->resume = probes_fire_alone(probed, number - trigger_count));
}

void probe_fired(struct stub_frame *frame)
{
    if (serve_alone(frame))
        return;
    uint64_t signals = os_block_signals();
    /* After a fork that no hook saw. */
    if (!recording_gate.has_tried)
        call_with_vectors_saved(NULL, NULL, NULL, start_image);
    hits_lock();
    os_call_on_stack(serve_with_vectors_saved, frame, own_stack + OWN_STACK_SIZE);
    hits_unlock();
    os_restore_signals(signals);
}

static struct probed_module *find(const struct loaded_module *module)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        if (probed->module == module)
            return probed;
    }
    return NULL;
}

static struct probed_module *add(struct loaded_module *module, enum refusal refusal)
{
    struct probed_module *probed = NULL;
    module_id(module);
    call_stubs_prepare();
    frames_set_copy_resolver(probed_modules_find_original);
    hit_control_set_armer(rearm_due_probes);
    if (!refusal && !own_stack && !(own_stack = memory_map_pages(OWN_STACK_SIZE)))
        refusal = REFUSAL_NO_MEMORY;
    if (!refusal && !(refusal = probed_module_make(module, &probed)))
        return probed;
    struct hit_module *hits = hit_module_open(module, 0, 0);
    if (hits)
        hit_module_publish(hits, refusal);
    else
        output_fail(-ENOMEM);
    return NULL;
}

void hits_add_module(struct loaded_module *module, enum refusal refusal)
{
    struct section section = enter();
    struct probed_module *probed = add(module, refusal ? refusal : hazards_of_process());
    if (probed)
        probes_start(probed);
    leave(section);
}

bool hits_add_running_module(struct loaded_module *module, enum refusal refusal, uint64_t deadline)
{
    struct section section = enter();
    /* The first time takes many milliseconds, which no thread should wait for while it serves a probe. */
    if (!has_running_modules)
        live_code_synchronise();
    struct probed_module *probed = has_running_modules ? find(module) ?: add(module, refusal) : NULL;
    bool is_done = has_running_modules && (!probed || probes_start_spent(probed, deadline));
    has_running_modules = true;
    if (hazards_have_system_call())
        withdraw_all(REFUSAL_INLINE_SYSTEM_CALL);
    leave(section);
    return is_done;
}

bool hits_remove_some(uint64_t deadline)
{
    bool is_done = true;
    struct section section = enter();
    FOR_EACH_PROBED_MODULE(probed)
    {
        is_done = is_done && probes_remove_some(probed, deadline);
    }
    leave(section);
    if (is_done)
        hits_remove_all(REFUSAL_NONE);
    return is_done;
}

void hits_remove_all(enum refusal refusal)
{
    if (!probed_modules_first())
        return;
    struct section section = enter();
    withdraw_all(refusal);
    live_code_close();
    memory_file_give_up();
    leave(section);
}

void hits_before_filter(void)
{
    if (!probed_modules_first())
        return;
    struct section section = enter();
    memory_file_give_up();
    leave(section);
}

bool hits_are_allowed(void)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        if (!live_code_is_allowed(probed->analysis.program.base))
            return false;
    }
    return true;
}

bool hits_hold(uintptr_t address)
{
    return probed_module_holding(address);
}

void hits_find_original(uintptr_t address, struct original_address *original)
{
    probed_modules_find_original(address, original);
}

static void give_back_in(struct probed_module *probed, uint32_t start, uint32_t end, int protection)
{
    if (protection == NO_PROTECTION_CHANGE || (protection & CODE_PROTECTION) != CODE_PROTECTION ||
        protection & PROT_WRITE) {
        probes_give_back(probed, start, end, REFUSAL_PATCHED);
        /* Later analyses may look at these pages, which may not be readable then. */
        program_reveal(&probed->analysis.program, start, end - start);
    }
    if (protection != NO_PROTECTION_CHANGE)
        memset(probed->protections + start / CPU_LEAST_PAGE_SIZE, protection | PROTECTION_GIVEN,
               round_up(end - start, CPU_LEAST_PAGE_SIZE) / CPU_LEAST_PAGE_SIZE);
}

static void give_back(uintptr_t start, uintptr_t end, int protection)
{
    FOR_EACH_PROBED_MODULE(probed)
    {
        uintptr_t base = (uintptr_t)probed->analysis.program.base, size = probed->analysis.program.size;
        if (start >= end || end <= base || start >= base + size)
            continue;
        struct section section = enter();
        if (probed->module)
            give_back_in(probed, start > base ? (uint32_t)(start - base) : 0,
                         (uint32_t)(end - base < size ? end - base : size), protection);
        leave(section);
    }
}

void hits_before_protect(uintptr_t address, size_t size, int protection)
{
    if (address % os_page_size() == 0)
        give_back(address, round_up(address + size, os_page_size()),
                  protection & (CODE_PROTECTION | PROT_WRITE));
}

void hits_before_write(uintptr_t address, size_t size)
{
    give_back(address, address + size, NO_PROTECTION_CHANGE);
}

uint8_t *hits_lend_entry(const uint8_t *function)
{
    struct probed_module *probed = probed_module_holding((uintptr_t)function);
    if (!probed)
        return NULL;
    struct section section = enter();
    uint8_t *entry = probes_lend_entry(probed, (uint32_t)(function - probed->analysis.program.base));
    leave(section);
    return entry;
}

const uint8_t *hits_code_as_built(const uint8_t *code, size_t size)
{
    const struct probed_module *probed = probed_module_holding((uintptr_t)code);
    if (!probed)
        return code;
    const struct program *program = &probed->analysis.program;
    struct section section = enter();
    program_reveal(program, (uint32_t)(code - program->base), (uint32_t)size);
    leave(section);
    return program->code + (code - program->base);
}

static void forget_module(struct loaded_module *module)
{
    struct probed_module *probed = find(module);
    if (!probed)
        return;
    struct section section = enter();
    probed_module_remove(probed);
    leave(section);
}

static void recover_in_child(void)
{
    live_code_recover();
    rearm_recover();
    probes_recover();
    live_code_close();
}

const struct observer probes_observer = {
    .forked = recover_in_child, .forked_unrecorded = recover_in_child, .module_unloaded = forget_module};
