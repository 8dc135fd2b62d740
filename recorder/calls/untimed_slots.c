/* Built without vector registers: the call hooks come here before they have saved those. */
#include "recorder/calls/untimed_slots.h"

#include "recorder/calls/measured_code.h"

__thread struct untimed_gate untimed_gate = {.tick = UNTIMED_GATE_CLOSED};
static _Atomic uint32_t last_given;

/* A slot keeps its function for the life of the image. `id` is stored last. */
static struct owner {
    _Atomic uintptr_t function;
    _Atomic uint32_t id;
    _Atomic bool is_unloaded;
} owners[UNTIMED_SLOT_COUNT];

enum { HINT_COUNT = 4096 };

static _Atomic uint16_t slot_hints[HINT_COUNT]; /* by id */

uint64_t untimed_slots_count(const struct untimed_slots *slots, uint32_t id)
{
    uint32_t slot = slot_hints[id % HINT_COUNT];
    return slot && slot <= slots->last && owners[slot].id == id ? slots->region->counts[slot] : 0;
}

static uint32_t slot_of(uintptr_t function, uint32_t id)
{
    uint32_t last = last_given;
    for (uint32_t slot = 1; slot <= last; slot++)
        if (owners[slot].function == function && !owners[slot].is_unloaded)
            return slot;
    if (last + 1 == UNTIMED_SLOT_COUNT || !atomic_compare_exchange_strong(&last_given, &last, last + 1))
        return 0;
    owners[last + 1].function = function;
    owners[last + 1].id = id;
    slot_hints[id % HINT_COUNT] = (uint16_t)(last + 1);
    return last + 1;
}

void untimed_slots_offer(uintptr_t function, uint32_t id)
{
    _Atomic uint32_t *word = measured_code_slot_word(function);
    if (word && !*word)
        *word = slot_of(function, id) * (uint32_t)sizeof *untimed_gate.stack_pointers;
}

void untimed_slots_withdraw(uintptr_t function)
{
    _Atomic uint32_t *word = measured_code_slot_word(function);
    if (word && *word)
        *word = 0;
}

bool untimed_slots_await_adoption(const struct untimed_slots *slots)
{
    return !slots->is_refused && slots->last < last_given && owners[slots->last + 1].id;
}

uint32_t untimed_slots_adopt(struct untimed_slots *slots, uint32_t counter_count)
{
    while (untimed_slots_await_adoption(slots)) {
        uint32_t slot = slots->last + 1, id = owners[slot].id;
        if (id >= counter_count)
            return id;
        slots->region->functions[slot] = id;
        slots->last = slot;
        atomic_signal_fence(memory_order_seq_cst);
        slots->region->stack_pointers[slot] = 0;
    }
    return 0;
}

static void insert(struct gathered_call *calls, size_t count, uintptr_t base, struct gathered_call call)
{
    for (; count > 0 && base - calls[count - 1].stack_pointer > base - call.stack_pointer; count--)
        calls[count] = calls[count - 1];
    calls[count] = call;
}

size_t untimed_slots_gather(struct untimed_slots *slots, uintptr_t base, struct gathered_call *calls,
                            size_t most)
{
    struct untimed_calls *region = slots->region;
    size_t count = 0;
    for (uint32_t slot = 1, last = slots->last; slot <= last; slot++) {
        uintptr_t stack_pointer = region->stack_pointers[slot];
        if (likely(!stack_pointer) || stack_pointer & UNTIMED_SLOT_PASSED_OVER)
            continue;
        if (count == most) {
            region->stack_pointers[slot] |= UNTIMED_SLOT_PASSED_OVER;
            continue;
        }
        /* In one instruction, as a handler may count a call meanwhile. After a reset there is none to take.
         */
        region->stack_pointers[slot] = 0;
        if (!region->counts[slot])
            continue;
        __atomic_fetch_sub(&region->counts[slot], 1, __ATOMIC_SEQ_CST);
        insert(calls, count++, base,
               (struct gathered_call){stack_pointer, owners[slot].function, region->functions[slot]});
    }
    return count;
}

static bool release(uint64_t *open, uintptr_t stack_pointer)
{
    bool is_this_call = (*open & ~(uint64_t)UNTIMED_SLOT_PASSED_OVER) == stack_pointer;
    if (is_this_call)
        *open = 0;
    return is_this_call;
}

bool untimed_slots_release(struct untimed_slots *slots, uintptr_t stack_pointer)
{
    for (uint32_t slot = 1; slot <= slots->last; slot++)
        if (release(&slots->region->stack_pointers[slot], stack_pointer))
            return true;
    return false;
}

bool untimed_slots_release_own(struct untimed_slots *slots, uintptr_t function, uintptr_t stack_pointer)
{
    const _Atomic uint32_t *word = slots->last ? measured_code_slot_word(function) : NULL;
    return word && release(&slots->region->stack_pointers[*word / sizeof(uint64_t)], stack_pointer);
}

void untimed_slots_forget_module(uintptr_t start, uintptr_t end)
{
    for (uint32_t slot = 1; slot <= last_given; slot++)
        if (owners[slot].function - start < end - start)
            owners[slot].is_unloaded = true;
}

/* A fork has wiped the words already, but an attach has not. */
void untimed_slots_forget_parent(void)
{
    untimed_gate.tick = UNTIMED_GATE_CLOSED;
    for (uint32_t slot = 1; slot <= last_given; slot++) {
        if (!owners[slot].is_unloaded)
            untimed_slots_withdraw(owners[slot].function);
        owners[slot].id = 0;
        owners[slot].function = 0;
        owners[slot].is_unloaded = false;
    }
    last_given = 0;
}
