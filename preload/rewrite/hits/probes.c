#include "preload/rewrite/hits/probes.h"

#include "preload/rewrite/hits/hazards.h"
#include "preload/rewrite/hits/live_code.h"
#include "preload/rewrite/hits/memory_file.h"
#include "preload/rewrite/hits/probe_plan.h"
#include "recorder/os/clock.h"

/* What is asked of the function whose analysis is begun. */
enum occasion {
    OCCASION_EARLY,
    OCCASION_ENTERED,  /* a thread is at its start */
    OCCASION_DIVERTED, /* probes_lend_entry */
    OCCASION_RUNNING,  /* threads may be anywhere in it */
};

static struct probe_plan plan;

/* For probes_recover. */
static struct probed_module *_Atomic analysing, *_Atomic arming;

static struct program *program_of(struct probed_module *probed)
{
    return &probed->analysis.program;
}

static struct trigger *trigger_of(struct probed_module *probed, const struct function *function)
{
    return &probed->triggers[function_number(program_of(probed), function)];
}

/* How many of the bytes at an offset lie beneath the function's trigger. */
static size_t hidden_size(struct probed_module *probed, const struct function *function, uint32_t offset,
                          size_t size)
{
    uint32_t end = function->start + LONG_JUMP_SIZE;
    if (!trigger_of(probed, function)->is_armed || offset >= end)
        return 0;
    return size < end - offset ? size : end - offset;
}

static void read_beneath(struct probed_module *probed, const struct function *function, uint32_t offset,
                         uint8_t *bytes, size_t size)
{
    size_t hidden = hidden_size(probed, function, offset, size);
    memcpy(bytes, program_of(probed)->base + offset, size);
    if (hidden)
        memcpy(bytes, trigger_of(probed, function)->beneath + (offset - function->start), hidden);
}

/* No thread is in a function until its trigger is lifted. */
static bool write_beneath(struct probed_module *probed, const struct function *function, uint32_t offset,
                          const uint8_t *bytes, size_t size)
{
    size_t hidden = hidden_size(probed, function, offset, size);
    if (!probed_module_open(probed, offset, size))
        return false;
    if (hidden)
        memcpy(trigger_of(probed, function)->beneath + (offset - function->start), bytes, hidden);
    live_code_put(program_of(probed)->base + offset + hidden, bytes + hidden, size - hidden);
    return true;
}

/* Changes nothing unless the bytes are `expected`: the program may have put its own there. */
static bool replace(struct probed_module *probed, uint32_t offset, const uint8_t *expected,
                    const uint8_t *bytes, size_t size)
{
    uint8_t *address = program_of(probed)->base + offset;
    if (!probed_module_open(probed, offset, size))
        return false;
    live_code_flush();
    if (memcmp(address, expected, size) == 0)
        live_code_replace(address, bytes, size);
    live_code_flush();
    return true;
}

static bool replace_trigger(struct probed_module *probed, const struct function *function,
                            const uint8_t *bytes)
{
    uint8_t jump[LONG_JUMP_SIZE];
    probed_module_jump(probed, function->start,
                       probed_trigger_stub(probed, function_number(program_of(probed), function)), jump);
    return replace(probed, function->start, jump, bytes, sizeof jump);
}

static void lift_trigger(struct probed_module *probed, const struct function *function)
{
    struct trigger *trigger = trigger_of(probed, function);
    if (trigger->is_armed && replace_trigger(probed, function, trigger->beneath))
        trigger->is_armed = false;
}

static bool remove_probe(struct probed_module *probed, const struct hit_probe *probe)
{
    return replace(probed, probe->offset, probe->armed, probe->original, probe->size);
}

static void withdraw_probes(struct probed_module *probed, const struct function *function,
                            enum hit_probe_state state)
{
    const struct hit_function *record =
        &probed->hits->functions[function_number(program_of(probed), function)];
    for (uint32_t mark = record->first_mark; mark < record->first_mark + record->block_count; mark++) {
        struct hit_probe *probe = hit_module_probe(probed->hits, mark);
        if (probe->state == PROBE_ARMED && trigger_of(probed, function)->is_armed)
            write_beneath(probed, function, probe->offset, probe->original, probe->size);
        else if (probe->state == PROBE_ARMED)
            remove_probe(probed, probe);
        if (probe->state != PROBE_ABSENT)
            probe->state = state;
    }
    lift_trigger(probed, function);
}

/* After the probes that lead to their islands. */
static void restore_hosts(struct probed_module *probed, const struct function *function)
{
    const struct program *program = program_of(probed);
    for (uint32_t i = 0; i < probed->trampoline_count; i++) {
        const struct trampoline *host = &probed->trampolines[i];
        uint32_t island = host->offset + LONG_JUMP_SIZE;
        uint8_t jump[LONG_JUMP_SIZE];
        if (host->use != TRAMPOLINE_OF_HOST || host->offset < function->start ||
            host->offset >= function->end)
            continue;
        probed_module_jump(probed, host->offset, host->code, jump);
        if (write_beneath(probed, function, island, program->code + island, LONG_JUMP_SIZE))
            replace(probed, host->offset, jump, program->code + host->offset, sizeof jump);
    }
}

static void give_back_group(struct probed_module *probed, struct function *function, enum refusal refusal)
{
    struct program *program = program_of(probed);
    for (uint32_t part = function_owner(program, function)->owner; part != NOWHERE;
         part = program->functions.items[part].next_part) {
        struct function *member = &program->functions.items[part];
        if (member->is_given_back)
            continue;
        hit_module_refuse(probed->hits, part, refusal);
        withdraw_probes(probed, member, PROBE_ABSENT);
        restore_hosts(probed, member);
        member->is_given_back = true;
    }
}

void probes_withdraw(struct probed_module *probed, enum refusal refusal)
{
    const struct program *program = program_of(probed);
    if (probed->is_withdrawn && probed->cleared_count == program->functions.count)
        return;
    if (refusal)
        hit_module_withdraw(probed->hits, refusal);
    FOR_EACH(function, program->functions)
    withdraw_probes(probed, function, refusal ? PROBE_ABSENT : PROBE_SPENT);
    probed->cleared_count = program->functions.count;
    probed->is_withdrawn = true;
}

static bool write_island(struct probed_module *probed, const struct function *function,
                         const struct planned_probe *planned, const uint8_t *stub)
{
    uint8_t bytes[2 * LONG_JUMP_SIZE], *island = bytes + LONG_JUMP_SIZE;
    uint32_t host = planned->island - LONG_JUMP_SIZE;
    probed_module_jump(probed, planned->island, stub, island);
    if (!planned->host_size)
        return write_beneath(probed, function, planned->island, island, LONG_JUMP_SIZE);
    const struct trampoline *trampoline =
        probed_module_move(probed, host, planned->host_size, TRAMPOLINE_OF_HOST);
    if (trampoline)
        probed_module_jump(probed, host, trampoline->code, bytes);
    return trampoline && write_beneath(probed, function, host, bytes, sizeof bytes);
}

/* An edge's probe is the operand of the jump that would stand at its site. */
static void keep_operand(struct hit_probe *probe, const struct hit_block *block)
{
    memmove(probe->armed, probe->armed + 1, --probe->size);
    probe->offset++;
    probe->resume = block->start;
}

static bool fill_in_probe(struct probed_module *probed, const struct function *function, uint32_t block,
                          uint32_t mark)
{
    struct program *program = program_of(probed);
    const struct planned_probe *planned = &plan.probes.items[block];
    struct hit_probe *probe = hit_module_probe(probed->hits, mark);
    const uint8_t *target = probed_mark_stub(probed, mark);
    if (planned->form == FORM_CALL) {
        const struct trampoline *trampoline = probed_module_undo_call(probed, planned->site, target);
        if (!trampoline)
            return false;
        target = trampoline->code;
    }
    *probe = (struct hit_probe){.offset = planned->site, .resume = planned->site, .size = LONG_JUMP_SIZE};
    probed_module_jump(probed, planned->site, target, probe->armed);
    if (planned->form == FORM_CALL) {
        probe->armed[0] = program->code[planned->site];
    } else if (planned->has_island) {
        probe->size = SHORT_JUMP_SIZE;
        probe->armed[0] = OPCODE_SHORT_JUMP;
        probe->armed[1] = (uint8_t)(planned->island - planned->site - SHORT_JUMP_SIZE);
    }
    if (planned->form == FORM_EDGE)
        keep_operand(probe, &plan.blocks.items[block]);
    read_beneath(probed, function, probe->offset, probe->original, probe->size);
    probe->step = probe->size;
    if (planned->form != FORM_EDGE && probe->original[0] != OPCODE_LONG_JUMP) {
        /* Nothing comes to the padding after a jump or a return. */
        struct instruction first = program_decode(program, planned->site, function->end);
        probe->step = kind_falls_through(first.kind) ? first.size : probe->size;
    }
    probe->state = PROBE_SPENT;
    return true;
}

static bool arm_function(struct probed_module *probed, const struct function *function,
                         enum occasion occasion)
{
    const struct planned_probe *planned = plan.probes.items + function->first_block;
    uint32_t first =
        hit_module_describe(probed->hits, function_number(program_of(probed), function), function->owner,
                            plan.blocks.items + function->first_block, function->block_count);
    if (first == HIT_NO_MARK || !probed_module_write_stubs(probed))
        return false;
    /* Hosts first: a probe may stand on one. */
    for (uint32_t i = 0; i < function->block_count; i++)
        if (planned[i].has_island &&
            !write_island(probed, function, &planned[i], probed_mark_stub(probed, first + i)))
            return false;
    live_code_flush();
    for (uint32_t i = 0; i < function->block_count; i++) {
        struct hit_probe *probe = hit_module_probe(probed->hits, first + i);
        if (planned[i].form && !fill_in_probe(probed, function, function->first_block + i, first + i))
            return false;
        if (i == 0 && occasion == OCCASION_ENTERED) {
            hit_module_mark(probed->hits, first, HIT_RAN);
        } else if (planned[i].form && occasion != OCCASION_RUNNING) {
            probe->state = PROBE_ARMED;
            if (!write_beneath(probed, function, probe->offset, probe->armed, probe->size))
                return false;
        }
    }
    return true;
}

/* The size of the entry that can be lent, or 0. */
static uint32_t reserve_entry(struct program *program, const struct function *function)
{
    const struct block *first = program->blocks.items + function->first_block;
    uint32_t size = function_is_rewritten(program, function) ? probe_plan_entry_size(program, function) : 0;
    if (!size || first->predecessors || first->ends_in_probe || function->start + size > first->end)
        return 0;
    probe_plan_reserve(program, function->start, size);
    return size;
}

static bool move_entry(struct probed_module *probed, const struct function *function, uint32_t size)
{
    const struct trampoline *trampoline =
        probed_module_move(probed, function->start, size, TRAMPOLINE_OF_ENTRY);
    if (trampoline)
        trigger_of(probed, function)->moved_entry = probed->trampoline_count;
    return trampoline;
}

static void divert_entry(struct probed_module *probed, struct function *function, uint32_t size)
{
    uint8_t jump[LONG_JUMP_SIZE];
    if (size && trigger_of(probed, function)->is_armed && move_entry(probed, function, size)) {
        probed_module_jump(probed, function->start, probed->trampolines[probed->trampoline_count - 1].code,
                           jump);
        write_beneath(probed, function, function->start, jump, sizeof jump);
        plan.probes.items[function->first_block] =
            (struct planned_probe){function->start, .form = FORM_LONG_JUMP};
    } else {
        function_refuse(function_owner(program_of(probed), function), REFUSAL_NO_ROOM);
    }
}

/* Someone has changed it since its page was copied, as a debugger or a uprobe does. */
static bool has_changed(struct probed_module *probed, const struct function *function)
{
    const struct program *program = program_of(probed);
    uint32_t start = function->start + (trigger_of(probed, function)->is_armed ? LONG_JUMP_SIZE : 0);
    for (uint32_t offset = start; offset < function->end; offset++)
        if (program->base[offset] != program->code[offset] && !(program->marks[offset + 1] & MARK_LABEL))
            return true;
    return false;
}

static void finish_functions(struct probed_module *probed, enum refusal refusal)
{
    struct program *program = program_of(probed);
    FOR_EACH(late, probed->analysis.late_refusals)
    give_back_group(probed, &program->functions.items[late->function], late->refusal);
    FOR_EACH_FUNCTION(function, program)
    if (refusal || !function_is_rewritten(program, function))
        give_back_group(probed, function, refusal ? refusal : function_owner(program, function)->refusal);
    FOR_EACH_FUNCTION(function, program)
    lift_trigger(probed, function);
    on_demand_forget(&probed->analysis);
    arming = NULL;
}

static void analyse(struct probed_module *probed, struct function *function, enum occasion occasion)
{
    struct program *program = program_of(probed);
    if (probed->is_withdrawn || function->progress != FUNCTION_WAITING)
        return;
    analysing = probed;
    bool is_analysed = on_demand_analyse(&probed->analysis, function);
    uint32_t entry_size = is_analysed && occasion == OCCASION_DIVERTED ? reserve_entry(program, function) : 0;
    plan.may_move_code = occasion != OCCASION_RUNNING;
    is_analysed = is_analysed && probe_plan_make(&plan, program);
    arming = is_analysed ? probed : NULL;
    analysing = NULL;
    /* It may jump into any other function, for all that is known of it. */
    if (!is_analysed) {
        probes_withdraw(probed, REFUSAL_NO_MEMORY);
        return;
    }
    /* No hook will see that call, and afterwards it may be too late to take a probe out. */
    if (hazards_find_system_call(program)) {
        FOR_EACH_PROBED_MODULE(any)
        {
            probes_withdraw(any, REFUSAL_INLINE_SYSTEM_CALL);
        }
        finish_functions(probed, REFUSAL_INLINE_SYSTEM_CALL);
        return;
    }
    if (occasion == OCCASION_DIVERTED)
        divert_entry(probed, function, entry_size);
    FOR_EACH_FUNCTION(taken, program)
    {
        struct function *owner = function_owner(program, taken);
        if (has_changed(probed, taken))
            function_refuse(owner, REFUSAL_BREAKPOINT);
        if (!owner->refusal &&
            !arm_function(probed, taken,
                          occasion == OCCASION_ENTERED && taken != function ? OCCASION_EARLY : occasion))
            function_refuse(owner, REFUSAL_NO_MEMORY);
    }
    finish_functions(probed, REFUSAL_NONE);
}

static bool has_room_for_trigger(const struct program *program, const struct function *function)
{
    for (uint32_t i = 1;
         program->probe_points.count && i <= LONG_JUMP_SIZE && function->start + i <= function->end; i++)
        if (program->marks[function->start + i] & MARK_LABEL) /* after a USDT probe point */
            return false;
    return function->end - function->start >= LONG_JUMP_SIZE &&
           (uintptr_t)(program->base + function->start + 1) % CACHE_LINE_SIZE != 0 &&
           program->base[function->start] != OPCODE_BREAKPOINT;
}

static void publish(struct probed_module *probed)
{
    const struct program *program = program_of(probed);
    for (uint32_t i = 0; i < program->functions.count && !probed->hits->is_published; i++) {
        const struct function *function = &program->functions.items[i];
        probed->hits->functions[i] = (struct hit_function){
            .start = function->start, .end = function->end, .is_split_part = function->is_split_part};
    }
    hit_module_publish(probed->hits, REFUSAL_NONE);
}

static bool arm_trigger(struct probed_module *probed, const struct function *function)
{
    struct program *program = program_of(probed);
    struct trigger *trigger = trigger_of(probed, function);
    uint8_t jump[LONG_JUMP_SIZE];
    if (!probed_module_open(probed, function->start, sizeof jump))
        return false;
    probed_module_jump(probed, function->start,
                       probed_trigger_stub(probed, function_number(program, function)), jump);
    memcpy(trigger->beneath, program->base + function->start, sizeof jump);
    trigger->is_armed = true;
    live_code_put(program->base + function->start, jump, sizeof jump);
    return true;
}

/* At once, where the functions share a segment: a large program has many thousands of pages. */
static void open_all_code(struct probed_module *probed)
{
    const struct program *program = program_of(probed);
    uint32_t start = program->functions.items[0].start;
    uint32_t size = program->functions.items[program->functions.count - 1].end - start;
    uintptr_t address = (uintptr_t)program->base + start;
    live_code_close();
    if (program_has_code(program, start, size) && probed_module_open(probed, start, size))
        os_call(SYS_madvise, os_page_of(address), address + size - os_page_of(address), MADV_POPULATE_WRITE);
}

void probes_start(struct probed_module *probed)
{
    struct program *program = program_of(probed);
    publish(probed);
    FOR_EACH(function, program->functions)
    if (on_demand_is_urgent(&probed->analysis, function) ||
        (!function->is_split_part && !has_room_for_trigger(program, function)))
        analyse(probed, function, OCCASION_EARLY);
    open_all_code(probed);
    FOR_EACH(function, program->functions)
    if (function->progress == FUNCTION_WAITING && !probed->is_withdrawn &&
        has_room_for_trigger(program, function) && !arm_trigger(probed, function))
        probes_withdraw(probed, REFUSAL_NO_EXECUTABLE_MEMORY);
}

bool probes_start_spent(struct probed_module *probed, uint64_t deadline)
{
    struct program *program = program_of(probed);
    publish(probed);
    probed->is_withdrawn = probed->hits->is_withdrawn;
    probed->cleared_count = 0;
    /* Cold parts come before their functions, which must find them waiting. */
    for (uint32_t i = program->functions.count; i-- > 0 && !probed->is_withdrawn;) {
        if (program->functions.items[i].progress != FUNCTION_WAITING)
            continue;
        /* The work comes first, so that even a slice that starts late gets on. */
        analyse(probed, &program->functions.items[i], OCCASION_RUNNING);
        if (clock_monotonic_ns() > deadline)
            return false;
    }
    return true;
}

bool probes_remove_some(struct probed_module *probed, uint64_t deadline)
{
    const struct program *program = program_of(probed);
    /* No trigger that fires from here on puts probes in. */
    probed->is_withdrawn = true;
    while (probed->cleared_count < program->functions.count) {
        withdraw_probes(probed, &program->functions.items[probed->cleared_count++], PROBE_SPENT);
        if (clock_monotonic_ns() > deadline)
            return false;
    }
    return true;
}

const uint8_t *probes_fire_trigger(struct probed_module *probed, uint32_t number)
{
    struct program *program = program_of(probed);
    struct function *function = &program->functions.items[number];
    struct trigger *trigger = trigger_of(probed, function);
    const uint8_t *start = program->base + function->start;
    analyse(probed, function, OCCASION_ENTERED);
    lift_trigger(probed, function);
    if (!function->is_given_back) {
        /* A debugger's breakpoint may have hidden the trigger when it was to be lifted. */
        if (*start == OPCODE_LONG_JUMP)
            replace_trigger(probed, function, trigger->beneath);
        return start;
    }
    /* A patcher may have saved the trigger as the function's first bytes. It writes them back when it is
     * done, and meanwhile may run them elsewhere, to get past its own patch. */
    replace_trigger(probed, function, program->code + function->start);
    uint32_t size = probe_plan_entry_size(program, function);
    if (memcmp(start, program->code + function->start, LONG_JUMP_SIZE) == 0 || !size ||
        (!trigger->moved_entry && !move_entry(probed, function, size)))
        return start;
    return probed->trampolines[trigger->moved_entry - 1].code;
}

const uint8_t *probes_fire(struct probed_module *probed, uint32_t mark)
{
    struct hit_probe *probe = hit_module_probe(probed->hits, mark);
    if (probe->state != PROBE_ABSENT)
        hit_module_mark(probed->hits, mark, HIT_RAN);
    /* By its bytes, not its state: a patcher may have saved them, and written them back. */
    const uint8_t *site = program_of(probed)->base + probe->offset;
    if ((memcmp(site, probe->armed, probe->size) != 0 || remove_probe(probed, probe)) &&
        probe->state == PROBE_ARMED)
        probe->state = PROBE_SPENT;
    return program_of(probed)->base + probe->resume;
}

/* A handler may do anything between two of these steps. Each can be done twice, and a reset finds the probe
 * either not yet spent, or put back after its bytes were. */
const uint8_t *probes_fire_alone(struct probed_module *probed, uint32_t mark)
{
    struct hit_probe *probe = hit_module_probe(probed->hits, mark);
    uint8_t *site = program_of(probed)->base + probe->offset;
    if (probe->state != PROBE_ARMED || memcmp(site, probe->armed, probe->size) != 0 ||
        !memory_file_is_ready())
        return NULL;
    hit_module_mark(probed->hits, mark, HIT_RAN);
    if (!memory_file_write(site, probe->original, probe->size) ||
        memcmp(site, probe->original, probe->size) != 0)
        return NULL;
    probe->state = PROBE_SPENT;
    atomic_signal_fence(memory_order_seq_cst);
    hit_module_mark(probed->hits, mark, HIT_RAN);
    return program_of(probed)->base + probe->resume;
}

uint8_t *probes_lend_entry(struct probed_module *probed, uint32_t offset)
{
    struct function *function = program_function_at(program_of(probed), offset);
    if (!function)
        return NULL;
    if (function->start == offset && function->progress == FUNCTION_WAITING) {
        analyse(probed, function, OCCASION_DIVERTED);
        uint32_t moved = trigger_of(probed, function)->moved_entry;
        if (moved)
            return probed->trampolines[moved - 1].code;
    }
    probes_give_back(probed, offset, offset + 1, REFUSAL_NO_ROOM);
    return NULL;
}

void probes_give_back(struct probed_module *probed, uint32_t start, uint32_t end, enum refusal refusal)
{
    struct program *program = program_of(probed);
    /* Backward, as in probes_start_spent. Its padding may hold its probes too. */
    for (uint32_t i = program->functions.count; i-- > 0;) {
        struct function *function = &program->functions.items[i];
        bool is_last = i + 1 == program->functions.count;
        uint32_t padded_end = (uint32_t)round_up(function->end, LARGEST_ALIGNMENT);
        if (function->start >= end || padded_end <= start || (!is_last && function[1].start <= start))
            continue;
        if (function->progress == FUNCTION_WAITING)
            function_refuse(function, refusal);
        analyse(probed, function, OCCASION_EARLY);
        program_reveal(program, function->start, padded_end - function->start);
        give_back_group(probed, function, refusal);
    }
}

void probes_recover(void)
{
    if (analysing && !arming) {
        on_demand_abandon(&analysing->analysis);
        plan = (struct probe_plan){0};
    }
    analysing = NULL;
    if (arming)
        finish_functions(arming, REFUSAL_ALREADY_RUNNING);
}
