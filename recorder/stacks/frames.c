#include "recorder/stacks/frames.h"

#include "recorder/base/varint.h"
#include "recorder/format/stack_records.h"
#include "recorder/modules/module_identity.h"
#include "recorder/os/os.h"
#include "recorder/store/definitions.h"
#include "recorder/store/quota.h"

/* An unloaded module's frames stay in the cache under this bit, the module's id and their ELF addresses. */
#define FRAME_RETIRED (UINT64_C(1) << 63)

enum { RETIRED_ADDRESS_BITS = 36, USER_ADDRESS_BITS = 56, ROLE_RANGE_MAX = 64 };

struct role_range {
    uintptr_t start;
    _Atomic uintptr_t end;
    enum code_role role;
};

struct word_map frame_cache;
_Atomic uint32_t frames_generation = 1;

static _Atomic uint32_t last_id;
static _Atomic bool has_strays;
static copy_resolver *_Atomic resolve_copy;
static code_test *_Atomic interpreter_test;
static struct role_range role_ranges[ROLE_RANGE_MAX];

uint32_t frames_reserve(void)
{
    return last_id < DEFINITION_ID_MAX / 2 ? ++last_id : 0;
}

void frames_set_copy_resolver(copy_resolver *resolver)
{
    resolve_copy = resolver;
}

bool frame_cache_find_original(uintptr_t address, struct original_address *origin)
{
    copy_resolver *resolver = resolve_copy;
    *origin = (struct original_address){0};
    if (resolver)
        resolver(address, origin);
    return origin->original != 0;
}

static enum code_role role_of(uintptr_t address)
{
    for (const struct role_range *range = role_ranges; range < role_ranges + ROLE_RANGE_MAX && range->start;
         range++)
        if (address < range->end && address >= range->start)
            return range->role;
    return CODE_ORDINARY;
}

static uint64_t retired_key(const struct loaded_module *module, uint64_t key)
{
    uint64_t address = (key & ~FRAME_EXACT) - module->bias;
    if (!module->id || address >> RETIRED_ADDRESS_BITS)
        return 0;
    return FRAME_RETIRED | (key & FRAME_EXACT) | (uint64_t)module->id << RETIRED_ADDRESS_BITS | address;
}

static uint32_t define(struct loaded_module *module, uint64_t key)
{
    uint64_t retired = module && module->was_unloaded ? retired_key(module, key) : 0;
    uint32_t id = retired ? (uint32_t)word_map_get(&frame_cache, retired) : 0;
    if (id)
        return id;
    if (!(key & FRAME_EXACT ? quota_take_function() : quota_take_frame()) || !(id = frames_reserve()))
        return FRAME_UNDEFINED;
    uint8_t record[1 + 3 * VARINT_MAX_SIZE] = {key & FRAME_EXACT ? TAG_EXACT_FRAME : TAG_RETURN_FRAME};
    uint8_t *end = put_varint(put_varint(record + 1, id), module ? module_id(module) : 0);
    end = put_varint(end, (key & ~FRAME_EXACT) - (module ? module->bias : 0));
    return definitions_write(record, (size_t)(end - record)) ? id : FRAME_UNDEFINED;
}

static union frame_facts learn_in_module(struct loaded_module *module, uint64_t key, uintptr_t code)
{
    union frame_facts facts = {.rule = unwind_rule_find(module, code)};
    if (facts.rule.kind == RULE_ABSENT && !module_has_code_at(module, code))
        return (union frame_facts){.rule.kind = RULE_END};
    /* makecontext and its like start a stack with a function's entry as the return address. */
    if (facts.rule.kind == RULE_ABSENT && !(key & FRAME_EXACT) && unwind_rule_starts_at(module, key)) {
        facts.rule.kind = RULE_END;
        key |= FRAME_EXACT;
    }
    if (facts.rule.kind == RULE_SIGNAL)
        key |= FRAME_EXACT;
    facts.rule.role = role_of(code);
    code_test *is_interpreter = interpreter_test;
    facts.rule.is_interpreter = is_interpreter && is_interpreter(code);
    facts.id = module->is_recorder ? 0 : define(module, key);
    return facts;
}

union frame_facts frame_cache_learn(uint64_t key)
{
    uintptr_t address = key & ~FRAME_EXACT, code = address - !(key & FRAME_EXACT);
    union frame_facts facts = {.rule.kind = RULE_END};
    struct original_address origin;
    if (address < CPU_LEAST_PAGE_SIZE || address >> USER_ADDRESS_BITS)
        return facts;
    struct loaded_module *module = modules_find(code);
    if (module) {
        facts = learn_in_module(module, key, code);
    } else if (frame_cache_find_original(address, &origin)) {
        return (union frame_facts){.rule.kind = RULE_ABSENT};
    } else if (os_is_readable((const void *)(code & ~(uintptr_t)7)) || frame_is_bare_signal_return(address)) {
        bool is_signal = frame_is_bare_signal_return(address);
        facts = (union frame_facts){.id = define(NULL, is_signal ? key | FRAME_EXACT : key),
                                    .rule.kind = is_signal ? RULE_SIGNAL : RULE_ABSENT};
        has_strays = true;
    } else {
        return facts;
    }
    if (facts.id != FRAME_UNDEFINED)
        word_map_put(&frame_cache, key, facts.word);
    return facts;
}

static uint32_t id_of(uint64_t key)
{
    uint32_t id = frame_cache_get(key).id;
    return id == FRAME_UNDEFINED ? 0 : id;
}

uint32_t frames_of_function(uintptr_t entry)
{
    return id_of(entry | FRAME_EXACT);
}

uint32_t frames_of_return(uintptr_t return_address)
{
    return id_of(return_address);
}

struct forgotten {
    uintptr_t start, end;
    const struct loaded_module *retiring;
    bool any;
};

static bool is_forgotten(uint64_t key, uint64_t value, void *context)
{
    struct forgotten *range = context;
    uint64_t code = (key & ~FRAME_EXACT) - !(key & FRAME_EXACT);
    if (code < range->start || code >= range->end)
        return false;
    uint64_t retired = range->retiring ? retired_key(range->retiring, key) : 0;
    if (retired)
        word_map_put(&frame_cache, retired, value);
    range->any = true;
    return true;
}

static void forget(uintptr_t start, uintptr_t end, const struct loaded_module *retiring)
{
    struct forgotten range = {start, end, retiring, false};
    word_map_remove(&frame_cache, is_forgotten, &range);
    if ((range.any || retiring) && ++frames_generation == 0)
        frames_generation++;
}

void frames_set_role(uintptr_t start, uintptr_t end, enum code_role role)
{
    if (role_of(start) == role && role_of(end - 1) == role)
        return;
    struct role_range *range = role_ranges;
    while (range < role_ranges + ROLE_RANGE_MAX && range->end)
        range++;
    if (range == role_ranges + ROLE_RANGE_MAX)
        return;
    range->start = start;
    range->role = role;
    range->end = end;
    if (last_id)
        forget(start, end, NULL);
}

void frames_set_interpreter(const struct loaded_module *module, code_test *is_interpreter)
{
    interpreter_test = is_interpreter;
    if (is_interpreter)
        forget(module->start, module->end, NULL);
}

void frame_cache_forget_module(struct loaded_module *module)
{
    for (struct role_range *range = role_ranges; range < role_ranges + ROLE_RANGE_MAX; range++)
        if (range->start >= module->start && range->start < module->end)
            range->end = 0;
    forget(module->start, module->end, module);
}

void frame_cache_forget_strays(struct loaded_module *module)
{
    if (has_strays)
        forget(module->start, module->end, NULL);
}

void frames_forget_all(void)
{
    word_map_clear(&frame_cache);
    last_id = 0;
    has_strays = false;
    if (++frames_generation == 0)
        frames_generation++;
}
