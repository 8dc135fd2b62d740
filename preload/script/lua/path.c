#include "preload/script/lua/path.h"

#include <string.h>

#include "recorder/os/os.h"

enum {
    FIRST_OFFSET = sizeof(struct thunk_call) - offsetof(struct thunk_call, frame_pointer),
    OFFSET_MAX = 1 << 30,
    STACK_ALIGNMENT = 16,
    /* A trace spills at most 1 KiB below the interpreter's frame, and an exit from it saves the registers. */
    TRACE_FRAME_MAX = 4096,
    /* A frame that is found by its frame pointer may vary in size. Past this one, do not rely on it. */
    STEADY_FRAME_MAX = 512,
};

struct walk {
    struct path_tree *tree;
    uintptr_t origin;
    struct unwind_cursor cursor;
    struct path_frame *last;
    const struct luajit_c_frame *inner_c_frame;
};

void path_tree_clear(struct path_tree *tree)
{
    if (tree->count)
        memset(tree->buckets, 0, sizeof tree->buckets);
    tree->count = 0;
    tree->root = (struct path_frame){
        .caller_offset = FIRST_OFFSET, .return_offset = sizeof(uintptr_t), .role = PATH_RUNTIME};
}

static struct path_frame **bucket_of(struct path_tree *tree, const struct path_frame *callee,
                                     uintptr_t address)
{
    return &tree->buckets[path_chain_add((uintptr_t)callee, address) >> 32 & (PATH_BUCKET_COUNT - 1)];
}

static struct path_frame *find_caller(struct path_tree *tree, const struct path_frame *callee,
                                      uintptr_t address, uint32_t offset)
{
    struct path_frame *frame = *bucket_of(tree, callee, address);
    while (frame && (frame->callee != callee || frame->address != address || frame->offset != offset))
        frame = frame->same_bucket;
    return frame;
}

static const struct counter_recipe *recipe_for(const struct lua_runtime *runtime, uint64_t chain)
{
    for (unsigned i = 0; runtime && i < runtime->recipe_count; i++)
        if (runtime->recipes[i].chain == chain)
            return &runtime->recipes[i];
    return NULL;
}

/* A call of the API since the attach has an entry just outside, at which its path ends. */
static void note_open_call(struct path_frame *frame)
{
    const struct lua_runtime *runtime = frame->role == PATH_BOTTOM ? NULL : lua_runtime_at(frame->address);
    if (frame->role == PATH_INTERPRETER && !runtime)
        runtime = lua_presence.runtime;
    frame->open_runtime = frame->callee->open_runtime;
    frame->open_offset = frame->callee->open_offset;
    if (frame->open_runtime || !runtime || !runtime->is_late ||
        !(runtime->dialect->is_luajit ? frame->role == PATH_INTERPRETER
                                      : lua_runtime_is_in_protected_call(runtime, frame->address)))
        return;
    frame->open_runtime = runtime;
    frame->open_offset = frame->offset;
}

/* Makes the frame at the cursor the walk's last. False when the tree is full. */
static bool extend(struct walk *walk, enum path_role role, uintptr_t c_frame)
{
    struct path_frame *callee = walk->last;
    uintptr_t address = role == PATH_BOTTOM ? 0 : walk->cursor.address;
    uint32_t offset = (uint32_t)(walk->cursor.stack_pointer - walk->origin);
    uint32_t c_frame_offset = c_frame ? (uint32_t)(c_frame - walk->origin) : 0;
    struct path_frame *frame = find_caller(walk->tree, callee, address, offset);
    if (!frame || frame->c_frame_offset != c_frame_offset) {
        if (walk->tree->count == PATH_FRAME_MAX)
            return false;
        struct path_frame **bucket = bucket_of(walk->tree, callee, address);
        uint64_t chain = path_chain_add(callee->chain, address);
        frame = &walk->tree->frames[walk->tree->count++];
        *frame = (struct path_frame){
            .address = address,
            .offset = offset,
            .role = role,
            .has_host = callee->has_host || role == PATH_HOST,
            .recipe = callee->recipe ?: recipe_for(lua_runtime_at(address), chain),
            .interpreter = callee->interpreter
                               ?: role == PATH_INTERPRETER ? frame
                                                           : NULL,
            .callee = callee,
            .c_frame_offset = c_frame_offset,
            .has_many_interpreters =
                callee->has_many_interpreters || (callee->interpreter && role == PATH_INTERPRETER),
            .chain = chain,
            .same_bucket = *bucket,
        };
        note_open_call(frame);
        *bucket = frame;
    }
    walk->last = frame;
    return true;
}

static uintptr_t c_frame_if_near(const struct walk *walk, uintptr_t flagged)
{
    uintptr_t c_frame = (uintptr_t)luajit_c_frame_at(flagged);
    return c_frame - walk->cursor.stack_pointer < TRACE_FRAME_MAX ? c_frame : 0;
}

static bool is_live_c_frame(const struct luajit_c_frame *candidate)
{
    const struct luajit_thread *thread = luajit_thread(candidate->thread);
    if (!os_is_readable(&candidate->thread) || (uintptr_t)thread % sizeof(uintptr_t) ||
        !os_is_readable(&thread->global) || thread->global != lua_presence.state.global ||
        !os_is_readable(&thread->c_frame) || !luajit_is_thread(candidate->thread))
        return false;
    const struct luajit_c_frame *c_frame = luajit_c_frame_at(thread->c_frame);
    while (c_frame && c_frame != candidate)
        c_frame = luajit_c_frame_at(c_frame->previous);
    return c_frame != NULL;
}

/* For the frame of a thread other than the running one, as when a finaliser has a thread of its own. */
static uintptr_t search_c_frame(const struct walk *walk)
{
    for (uintptr_t distance = 0; distance < TRACE_FRAME_MAX; distance += STACK_ALIGNMENT)
        if (is_live_c_frame((const struct luajit_c_frame *)(walk->cursor.stack_pointer + distance)))
            return walk->cursor.stack_pointer + distance;
    return 0;
}

/* A trace has no unwind rules, and those of the interpreter are wrong for its handler of exits from a trace.
 * LuaJIT's own chain of C frames says where the interpreter's frame is. 0 if it does not. */
static uintptr_t find_c_frame(const struct walk *walk, const struct lua_runtime *runtime, bool is_interpreter)
{
    bool resumed_coroutine = is_interpreter && walk->last->role == PATH_INTERPRETER;
    if (walk->cursor.address == runtime->c_call_site || resumed_coroutine)
        return walk->cursor.stack_pointer;
    if (runtime != lua_presence.runtime || !lua_state_is_open(&lua_presence.state))
        return 0;
    struct luajit_running running = luajit_running(&runtime->layout, lua_presence.state.global);
    if (!is_interpreter && !running.trace_base)
        return 0;
    uintptr_t next = walk->inner_c_frame ? walk->inner_c_frame->previous
                     : running.thread    ? luajit_thread(running.thread)->c_frame
                                         : 0;
    return c_frame_if_near(walk, next) ?: search_c_frame(walk);
}

static enum path_role role_of(const struct walk *walk, const struct lua_runtime **runtime)
{
    uintptr_t address = walk->cursor.address;
    if (address == (uintptr_t)thunk_return && ((const struct thunk_call *)walk->cursor.stack_pointer)->note)
        return PATH_ENTRY;
    const struct loaded_module *module = modules_find(address);
    *runtime = module ? lua_runtime_at(address) : lua_presence.runtime;
    if (*runtime && (*runtime)->c_call_site &&
        (!module || code_range_holds((*runtime)->interpreter, address)))
        return PATH_INTERPRETER;
    return module && (*runtime || module->is_recorder) ? PATH_RUNTIME : PATH_HOST;
}

enum walk_result { WALK_ON, WALK_DONE, WALK_LOST, WALK_FULL };

static enum walk_result step_out(struct walk *walk, bool is_steady)
{
    struct unwind_cursor before = walk->cursor;
    struct path_frame *frame = walk->last;
    uintptr_t slot;
    bool may_vary;
    enum unwind_result result = unwind_step_and_locate(&walk->cursor, &slot, &may_vary);
    if (result == UNWIND_END) {
        walk->cursor = before;
        frame->is_last = true;
        if (!extend(walk, PATH_BOTTOM, 0))
            return WALK_FULL;
        frame->likely_caller = walk->last;
        return WALK_DONE;
    }
    uintptr_t after = walk->cursor.stack_pointer;
    if (result != UNWIND_STEPPED || after <= before.stack_pointer || after - walk->origin > OFFSET_MAX)
        return WALK_LOST;
    if (is_steady && slot && (!may_vary || after - before.stack_pointer <= STEADY_FRAME_MAX)) {
        frame->return_offset = (uint32_t)(slot - walk->origin);
        frame->caller_offset = (uint32_t)(after - walk->origin);
    }
    return WALK_ON;
}

static enum walk_result walk_one(struct walk *walk)
{
    const struct lua_runtime *runtime = NULL;
    enum path_role role = role_of(walk, &runtime);
    uintptr_t c_frame = 0;
    bool is_steady = true;
    if (role == PATH_INTERPRETER) {
        bool is_interpreter = code_range_holds(runtime->interpreter, walk->cursor.address);
        if (!(c_frame = find_c_frame(walk, runtime, is_interpreter)))
            return WALK_LOST;
        is_steady = !is_interpreter || c_frame == walk->cursor.stack_pointer;
    }
    if (!extend(walk, role, c_frame))
        return WALK_FULL;
    if (role == PATH_ENTRY)
        return WALK_DONE;
    if (c_frame) {
        walk->inner_c_frame = (const struct luajit_c_frame *)c_frame;
        walk->cursor.address = runtime->c_call_site;
        walk->cursor.stack_pointer = c_frame;
    }
    return step_out(walk, is_steady);
}

static __attribute__((noinline)) struct path_frame *learn(struct path_tree *tree, struct caller start)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        struct walk walk = {tree, (uintptr_t)start.hook_frame, caller_cursor(start), &tree->root, NULL};
        enum walk_result result;
        while ((result = walk_one(&walk)) == WALK_ON)
            continue;
        if (result != WALK_FULL)
            return result == WALK_DONE ? walk.last : NULL;
        path_tree_clear(tree);
    }
    return NULL;
}

struct path_frame *path_find(struct path_tree *tree, struct caller start)
{
    struct path_frame *frame = &tree->root;
    while (frame->caller_offset) {
        uintptr_t address = cpu_return_address(*(const uintptr_t *)path_memory(start, frame->return_offset));
        struct path_frame *caller = frame->likely_caller;
        if (unlikely(!caller || caller->address != address || caller->offset != frame->caller_offset)) {
            if (!(caller = find_caller(tree, frame, address, frame->caller_offset)))
                break;
            frame->likely_caller = caller;
        }
        frame = caller;
    }
    if (likely(frame->role == PATH_ENTRY))
        return frame;
    return frame->is_last ? frame->likely_caller : learn(tree, start);
}
