#include "preload/script/lua/open_calls.h"

#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"
#include "recorder/store/problems.h"

enum {
    SEARCHED_STACK = 256 << 10,
    NEAR_WORDS = 64, /* above the allocator, whose caller keeps the thread */
    LOWEST_OBJECT = 64 << 10,
    THREAD_WORDS = 5 /* up to its global state */
};

/* Any word may be taken for a pointer, and another thread may unmap what it points to. */
static const struct lua_global *global_if_thread(const struct lua_dialect *dialect, uintptr_t address)
{
    uintptr_t copy[THREAD_WORDS];
    return address >= LOWEST_OBJECT && address % sizeof address == 0 &&
                   os_copy_safely(copy, address, sizeof copy) == sizeof copy && dialect->is_thread(copy)
               ? dialect->global((const struct lua_thread *)copy)
               : NULL;
}

/* NULL unless the word points to a Lua thread. */
static const struct lua_global *state_of_word(const struct lua_runtime *runtime, uintptr_t word)
{
    const struct lua_global *global = global_if_thread(runtime->dialect, word);
    return global && global_if_thread(runtime->dialect, (uintptr_t)global - runtime->main_thread_distance) ==
                         global
               ? global
               : NULL;
}

static uintptr_t allocator_of(const struct lua_runtime *runtime, const struct lua_global *global)
{
    uintptr_t allocator = 0;
    if (global)
        os_copy_safely(&allocator, (uintptr_t)lua_allocator_word(runtime, global), sizeof allocator);
    return allocator;
}

static size_t copy_words(uintptr_t *words, uintptr_t address, size_t size)
{
    long copied = os_copy_safely(words, address & -sizeof *words, size);
    return copied > 0 ? (size_t)copied / sizeof *words : 0;
}

/* It returns into the runtime if it is in a call. */
static bool may_run_lua(const struct lua_runtime *runtime, const uintptr_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (code_range_holds(runtime->code, words[i]))
            return true;
    return false;
}

void open_calls_visit_states(struct lua_runtime *runtime, const struct attach_request *request,
                             state_visitor *visit)
{
    if (request->thread_count > ATTACH_MOST_STACKS)
        problem_note(true, "only %d of its threads were searched for running Lua", ATTACH_MOST_STACKS);
    uintptr_t *words =
        runtime->probe == PROBE_PASSED ? output_require(memory_allocate(SEARCHED_STACK)) : NULL;
    for (size_t stack = 0; words && stack < request->thread_count && stack < ATTACH_MOST_STACKS; stack++) {
        size_t size = copy_words(words, request->stack_pointers[stack], SEARCHED_STACK);
        for (size_t i = may_run_lua(runtime, words, size) ? size : 0; i-- > 0;) {
            const struct lua_global *global = state_of_word(runtime, words[i]);
            uintptr_t allocator = allocator_of(runtime, global);
            if (allocator && modules_find(allocator))
                visit(runtime, global, allocator);
        }
    }
    memory_free(words, SEARCHED_STACK);
}

/* The record of a thread's outermost protected call below `high` on this stack, or 0. Each record starts with
 * the address of the one before. */
static uintptr_t find_protected_call(const struct lua_runtime *runtime, uintptr_t word, uintptr_t high)
{
    uintptr_t next = 0, found = 0;
    if (state_of_word(runtime, word))
        os_copy_safely(&next, word + runtime->error_jump_offset, sizeof next);
    for (; next && next > (found ?: cpu_stack_pointer()) && next < high; next = *(const uintptr_t *)next)
        found = next;
    return found;
}

void open_calls_find_threads(const struct lua_runtime *runtime, const uintptr_t *low, const uintptr_t *high,
                             struct open_threads *open)
{
    /* The innermost call's own record. Those further in are newer, and their threads may go at any time. */
    uintptr_t first = 1, records[OPEN_THREAD_MAX];
    for (const uintptr_t *word = low; word < high; word++) {
        uintptr_t record = find_protected_call(runtime, *word, open->innermost);
        first = record > first ? record : first;
    }
    open->count = 0;
    for (const uintptr_t *word = low; word < high; word++) {
        uintptr_t record = find_protected_call(runtime, *word, (uintptr_t)high);
        size_t place = 0;
        while (place < open->count && records[place] < record)
            place++;
        if (record < first || open->count == OPEN_THREAD_MAX ||
            (place < open->count && records[place] == record))
            continue;
        for (size_t i = open->count++; i > place; i--) {
            records[i] = records[i - 1];
            open->threads[i] = open->threads[i - 1];
        }
        records[place] = record;
        open->threads[place] = (const struct lua_thread *)*word;
    }
}

void open_calls_find_presence(const struct thunk_call *call)
{
    const struct lua_runtime *runtime = lua_runtime_of(call);
    uintptr_t words[NEAR_WORDS];
    size_t count = copy_words(words, (uintptr_t)call, sizeof words);
    for (size_t i = 0; i < count; i++) {
        const struct lua_global *global = state_of_word(runtime, words[i]);
        if (allocator_of(runtime, global) == (uintptr_t)thunk_function(call->thunk)) {
            lua_presence.runtime = runtime;
            lua_presence.state = (struct lua_state_reference){global, lua_closed_count, true};
            return;
        }
    }
}
