/* Lua makes tables, and 5.1 closures too, without first saving its program counter, so its own record would
 * blame an earlier line. A hook would keep the record fresh, at a cost on every instruction. But the counter
 * is in a register or on the stack all along, and always in the same slot for the same chain of native
 * calls. This runs each such instruction twice, and keeps the word that followed it both times. */
#include "preload/script/lua/probe.h"

#include "preload/script/lua/path.h"
#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"

enum { WORD_MAX = 1024, FRAME_MAX = 16, NOT_THE_COUNTER = INT8_MIN, FURTHEST_FROM_INSTRUCTION = 8 };

#define FIRST_WORD (offsetof(struct thunk_call, preserved_registers) / sizeof(uintptr_t))
#define END_OF_REGISTERS (offsetof(struct thunk_call, return_address) / sizeof(uintptr_t))

/* The second time is further from the mark, so that a copy of the saved counter cannot pass. */
#define TWICE(value) "do local u mark() x = " value " end do local u mark() x = 1 x = 2 x = " value " end "

static const char script[] = "local mark, x = ... " TWICE("{}") TWICE("{1}") TWICE("{a = 1}")
    TWICE("{1, a = 1}") TWICE("function() return u end");

struct search {
    const uint32_t *saved, *instruction; /* the counter as saved at the latest mark, and what comes next */
    struct unwind_cursor marked[FRAME_MAX];
    bool is_lost;
    unsigned chain_count;
    struct {
        uint64_t chain;
        int8_t adjustments[WORD_MAX];
    } chains[RECIPE_MAX];
};

static uintptr_t on_mark(uintptr_t thread, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         struct thunk_call *call)
{
    (void)second, (void)third, (void)fourth;
    struct probe *probe = probe_of(call);
    struct search *search = probe->findings;
    const struct lua_dialect *dialect = probe->runtime->dialect;
    struct lua_step steps[2];
    search->saved = NULL;
    if (probe_read_stack(probe, thread, steps, 2) < 2 || lua_step_kind(steps[1]) != STEP_LINE)
        return 0;
    struct lua_function_info info = dialect->describe(steps[1].prototype);
    for (const uint32_t *at = (const uint32_t *)steps[1].key;
         !search->saved && at < info.code + info.code_count; at++) {
        uint32_t operation = *at & dialect->operation_mask;
        if (operation < 64 && dialect->lazy_operations >> operation & 1) {
            search->saved = (const uint32_t *)steps[1].key;
            search->instruction = at;
        }
    }
    struct unwind_cursor cursor = caller_cursor(path_start(call));
    for (size_t i = 0; i < FRAME_MAX && unwind_step(&cursor) == UNWIND_STEPPED; i++)
        search->marked[i] = cursor;
    return 0;
}

static bool was_marked(const struct search *search, struct unwind_cursor cursor)
{
    for (size_t i = 0; i < FRAME_MAX; i++)
        if (search->marked[i].address == cursor.address &&
            search->marked[i].stack_pointer == cursor.stack_pointer)
            return true;
    return false;
}

/* The interpreter's frame is the last that was not also on the stack at the mark. Returns where it ends. */
static uintptr_t walk_to_interpreter(const struct probe *probe, const struct thunk_call *call,
                                     uint64_t *chain)
{
    struct unwind_cursor cursor = caller_cursor(path_start(call));
    for (size_t depth = 0; depth < FRAME_MAX; depth++) {
        if (was_marked(probe->findings, cursor))
            return cursor.stack_pointer;
        *chain = path_chain_add(*chain, cursor.address);
        if (unwind_step(&cursor) != UNWIND_STEPPED)
            break;
    }
    return 0;
}

static void watch(struct probe *probe, const struct thunk_call *call, uintptr_t old, uintptr_t size)
{
    (void)old;
    struct search *search = probe->findings;
    struct lua_step running;
    if (!size || !search->saved || !probe_read_stack(probe, probe->thread, &running, 1) ||
        running.key != (uintptr_t)search->saved)
        return;
    uint64_t chain = 0;
    uintptr_t end = walk_to_interpreter(probe, call, &chain);
    unsigned index = 0;
    while (index < search->chain_count && search->chains[index].chain != chain)
        index++;
    if (!end || index == RECIPE_MAX) {
        search->is_lost = true;
        return;
    }
    bool is_new = index == search->chain_count;
    search->chain_count += is_new;
    search->chains[index].chain = chain;
    const uintptr_t *words = (const uintptr_t *)call;
    for (size_t i = FIRST_WORD; i < WORD_MAX; i++) {
        uintptr_t distance =
            (uintptr_t)&words[i] < end ? words[i] - (uintptr_t)search->instruction : UINTPTR_MAX;
        int adjustment =
            distance <= FURTHEST_FROM_INSTRUCTION ? (int)sizeof(uint32_t) - (int)distance : NOT_THE_COUNTER;
        int8_t *kept = &search->chains[index].adjustments[i];
        *kept = (int8_t)(is_new || *kept == adjustment ? adjustment : NOT_THE_COUNTER);
    }
}

/* A register is live for certain. On the stack, copies further in may be left over from finished calls. */
static size_t best_word(const int8_t *adjustments)
{
    size_t best = 0;
    for (size_t i = FIRST_WORD; i < WORD_MAX && !(best && best < END_OF_REGISTERS); i++)
        if (adjustments[i] != NOT_THE_COUNTER)
            best = i;
    return best;
}

bool probe_counter_recipes(struct probe *probe)
{
    struct search *search = probe->findings = output_require(memory_allocate(sizeof *search));
    if (!search)
        return false;
    probe->watch = watch;
    bool found = probe_run(probe, probe->thread, script, on_mark) && !search->is_lost;
    probe->watch = NULL;
    for (unsigned i = 0; found && i < search->chain_count; i++) {
        size_t word = best_word(search->chains[i].adjustments);
        probe->runtime->recipes[i] =
            (struct counter_recipe){search->chains[i].chain, (uint32_t)(word * sizeof(uintptr_t)),
                                    search->chains[i].adjustments[word]};
        found = word != 0;
    }
    probe->runtime->recipe_count = found ? search->chain_count : 0;
    memory_free(search, sizeof *search);
    return found;
}
