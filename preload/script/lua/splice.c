#include "preload/script/lua/splice.h"

#include "preload/script/lua/merge.h"
#include "preload/script/lua/steps.h"
#include "recorder/state/image.h"

enum { PLAIN_DISTANCE_MAX = 2048 };

static const char collector[] = "garbage collector";

/* Not a valid address, so that the frame is given no line. */
#define UNKNOWN_COUNTER ((const uint32_t *)1)

struct segment {
    struct caller start;
    const struct path_frame *path;
    const struct lua_entry *entry; /* at its outer end */
    const struct lua_entry *inner; /* at its inner end, with those beyond it; NULL for the innermost */
};

/* The thread's innermost frame in this segment. It may have been entered again further in. */
static inline uintptr_t top_of(const struct segment *segment, const struct lua_thread *thread)
{
    for (const struct lua_entry *inner = segment->inner; inner; inner = inner->inner)
        if (inner->thread == thread)
            return inner->position;
    return segment->entry->runtime->dialect->position(thread);
}

static inline const uint32_t *running_counter(const struct segment *segment)
{
    const struct counter_recipe *recipe = segment->path->recipe;
    if (recipe) {
        const char *call =
            (const char *)segment->start.hook_frame - offsetof(struct thunk_call, frame_pointer);
        return (const uint32_t *)(*(const uintptr_t *)(call + recipe->offset) + recipe->adjustment);
    }
    return segment->entry->runtime->hides_counter && !segment->inner ? UNKNOWN_COUNTER : NULL;
}

/* What LuaJIT is doing, if it is not running the script. Its stack may be half rebuilt then. */
static inline const char *luajit_own_work(const struct segment *segment)
{
    const struct luajit_layout *layout = &segment->entry->runtime->layout;
    int32_t activity = luajit_activity(layout, segment->entry->state.global);
    if (likely(activity > layout->collecting) || segment->inner)
        return NULL;
    return activity == layout->collecting       ? collector
           : activity == layout->collecting - 1 ? "trace exit"
                                                : "trace compiler";
}

static inline __attribute__((always_inline)) struct lua_step *
read_luajit_thread(const struct segment *segment, const struct luajit_c_frame *c_frame, bool is_innermost,
                   struct lua_step *next, struct lua_step *limit)
{
    const struct lua_entry *entry = segment->entry;
    const struct lua_thread *thread = c_frame->thread;
    struct lua_span span = {.thread = thread,
                            .bottom = thread == entry->thread ? entry->bottom : 0,
                            .interpreter_frame = c_frame};
    struct luajit_running running = luajit_running(&entry->runtime->layout, entry->state.global);
    if (!is_innermost || !running.trace_base || running.thread != thread) {
        span.top = top_of(segment, thread);
        return luajit_read_stack(&span, next, limit);
    }

    span.top = running.trace_base - luajit_thread(thread)->stack;
    span.running = UNKNOWN_COUNTER;
    struct lua_step *end = luajit_read_stack(&span, next, limit);
    int32_t activity = luajit_activity(&entry->runtime->layout, entry->state.global);
    if (activity > 0 && end > next)
        *next = steps_trace(luajit_trace_key(entry->state.global, (uint32_t)activity), next->prototype);
    return end;
}

/* LuaJIT resumes a coroutine without an entry, but each has a frame of the interpreter. The path leads
 * inward, so this goes over it once for each thread. */
static struct lua_step *read_luajit_threads(const struct segment *segment, struct lua_step *next,
                                            struct lua_step *limit)
{
    const struct lua_thread *thread = NULL;
    for (const struct path_frame *frame = segment->path->interpreter; frame && next < limit;) {
        const struct luajit_c_frame *c_frame = path_memory(segment->start, frame->c_frame_offset);
        if (c_frame->thread != thread)
            next = read_luajit_thread(segment, c_frame, !thread, next, limit);
        thread = c_frame->thread;
        const struct path_frame *outer = NULL;
        for (const struct path_frame *at = segment->path; segment->path->has_many_interpreters && at != frame;
             at = at->callee)
            if (at->role == PATH_INTERPRETER)
                outer = at;
        frame = outer;
    }
    return next;
}

/* Stores the segment's script frames, innermost first, and returns their end. */
static inline struct lua_step *read_segment(const struct segment *segment, struct lua_step *steps,
                                            struct lua_step *limit)
{
    const struct lua_entry *entry = segment->entry;
    const struct lua_dialect *dialect = entry->runtime->dialect;
    if (!dialect->is_luajit) {
        struct lua_span span = {entry->thread, top_of(segment, entry->thread), entry->bottom,
                                running_counter(segment), NULL};
        return dialect->read_stack(&span, steps, limit);
    }
    const char *own_work = luajit_own_work(segment);
    if (likely(!own_work))
        return read_luajit_threads(segment, steps, limit);
    *steps = steps_internal(own_work);
    return steps + 1;
}

/* LuaJIT's own work stands for the whole segment, also for C functions that it was called through. */
static bool hides_host_frames(const struct segment *segment)
{
    const struct path_frame *interpreter = segment->path->interpreter;
    return interpreter && !interpreter->has_host && luajit_own_work(segment);
}

/* `end` follows the segment's script frames, in the scratch's steps. */
static inline uint32_t push_segment(struct lua_scratch *scratch, const struct segment *segment,
                                    struct lua_step *end, bool is_open)
{
    const struct lua_runtime *runtime = segment->entry->runtime;
    struct lua_step *steps = scratch->steps;
    if (unlikely(end == steps + SCRIPT_DEPTH_MAX))
        *end++ = steps_internal("frames left out");
    if (unlikely(segment->path->has_host) && !(is_open && hides_host_frames(segment))) {
        steps = merge_native_frames(runtime, segment->path, steps, end, scratch->merged);
        end = scratch->merged + MERGED_DEPTH_MAX;
    }
    return steps_push_all(scratch, runtime, segment->entry->stack, steps, end);
}

static inline uint32_t stack_of_segment(struct lua_scratch *scratch, const struct segment *segment,
                                        bool is_open)
{
    struct lua_step *steps = scratch->steps;
    return push_segment(scratch, segment,
                        is_open ? read_segment(segment, steps, steps + SCRIPT_DEPTH_MAX) : steps, is_open);
}

/* LuaJIT's frames lead from one thread to the next by themselves. */
static const struct open_threads *open_threads_of(struct lua_scratch *scratch, struct caller start,
                                                  const struct path_frame *path)
{
    struct open_threads *open = &scratch->open;
    uintptr_t innermost = (uintptr_t)path_memory(start, path->open_offset);
    if (path->open_runtime->dialect->is_luajit) {
        const struct luajit_c_frame *c_frame = path_memory(start, path->interpreter->c_frame_offset);
        open->innermost = 0;
        open->count = 1;
        open->threads[0] = c_frame->thread;
    } else if (open->innermost != innermost) {
        open->innermost = innermost;
        open_calls_find_threads(path->open_runtime, start.hook_frame, path_memory(start, path->offset), open);
    }
    return open;
}

/* For a path to the bottom: all calls that were open before the attach count as one segment, under the host's
 * outermost frames. 0 if there are none. */
static uint32_t stack_of_open_calls(struct lua_scratch *scratch, struct caller start, struct path_frame *path,
                                    const struct lua_entry *inner)
{
    const struct open_threads *open = path->open_runtime ? open_threads_of(scratch, start, path) : NULL;
    if (!open || !open->count)
        return 0;
    struct lua_entry entry = {.runtime = path->open_runtime};
    struct segment segment = {start, path->callee, &entry, inner};
    for (; segment.path->role == PATH_HOST; segment.path = segment.path->callee)
        entry.stack = path->stack ?: stacks_push(entry.stack, frames_of_return(segment.path->address));
    path->stack = entry.stack;
    struct lua_step *end = scratch->steps, *limit = end + SCRIPT_DEPTH_MAX;
    for (size_t i = 0; i < open->count && end < limit; i++) {
        entry.thread = open->threads[i];
        entry.state =
            (struct lua_state_reference){entry.runtime->dialect->global(entry.thread), lua_joined_at, false};
        end = read_segment(&segment, end, limit);
    }
    return push_segment(scratch, &segment, end, true);
}

static inline bool has_stack(const struct lua_scratch *scratch, const struct lua_entry *entry)
{
    return entry->stack_generation == scratch->generation >> 32;
}

static void keep_stack(const struct lua_scratch *scratch, struct lua_entry *entry, uint32_t stack)
{
    entry->stack = stack;
    entry->stack_generation = (uint32_t)(scratch->generation >> 32);
}

/* Links the entries outward from `innermost` up to one whose stack is known, and returns that one. */
static struct lua_entry *link_entries(struct buffer *buffer, struct lua_scratch *scratch,
                                      struct lua_entry *innermost)
{
    struct lua_entry *entry = innermost;
    for (entry->inner = NULL; !has_stack(scratch, entry);) {
        struct caller start = path_start(entry->call);
        struct path_frame *path =
            entry->is_outermost && !lua_joined_at ? NULL : path_find(&scratch->paths, start);
        struct lua_entry *outer = path ? path_entry(path, start) : NULL;
        if (outer) {
            outer->inner = entry;
            entry = outer;
        } else {
            uint32_t stack = path ? stack_of_open_calls(scratch, start, path, entry) : 0;
            keep_stack(scratch, entry, stack ?: stacks_capture(buffer, start));
        }
    }
    return entry;
}

static __attribute__((noinline)) void find_entry_stacks(struct buffer *buffer, struct lua_scratch *scratch,
                                                        struct lua_entry *innermost)
{
    for (struct lua_entry *entry = link_entries(buffer, scratch, innermost); entry->inner;
         entry = entry->inner) {
        struct caller start = path_start(entry->inner->call);
        struct segment segment = {start, path_find(&scratch->paths, start), entry, entry->inner};
        keep_stack(scratch, entry->inner,
                   segment.path ? stack_of_segment(scratch, &segment, lua_state_is_open(&entry->state))
                                : entry->stack);
    }
}

/* 0 unless the path from `start` leads to an entry. */
static inline uint32_t stack_under_entry(struct buffer *buffer, struct lua_scratch *scratch,
                                         struct caller start, const struct path_frame *path)
{
    struct lua_entry *entry = path_entry(path, start);
    if (!entry)
        return 0;
    if (unlikely(!has_stack(scratch, entry))) {
        find_entry_stacks(buffer, scratch, entry);
        if (!(path = path_find(&scratch->paths, start)))
            return 0;
    }
    if (path->interpreter && !path->has_many_interpreters && !path->has_host)
        scratch->plain = (struct plain_entry){lua_presence.crossings,
                                              path_memory(start, path->interpreter->c_frame_offset), *entry};
    return stack_of_segment(scratch, &(struct segment){start, path, entry, NULL},
                            lua_state_is_open(&entry->state));
}

/* A host that calls the API outside any script is to blame itself, not the runtime's functions. */
static uint32_t stack_of_host(struct path_frame *path)
{
    if (!path->stack)
        for (const struct path_frame *frame = path->callee; frame->has_host; frame = frame->callee)
            path->stack = stacks_push(path->stack, frames_of_return(frame->address));
    return path->stack;
}

static __attribute__((noinline)) uint32_t stack_by_path(struct buffer *buffer, struct lua_scratch *scratch,
                                                        struct caller start)
{
    struct path_frame *path = path_find(&scratch->paths, start);
    uint32_t stack = !path                       ? 0
                     : path->role != PATH_BOTTOM ? stack_under_entry(buffer, scratch, start, path)
                     : path->open_runtime        ? stack_of_open_calls(scratch, start, path, NULL)
                                                 : stack_of_host(path);
    return likely(stack) ? stack : stacks_capture(buffer, start);
}

/* LuaJIT says itself which of its C frames is running. If that is the one just above the allocator, and was
 * found before to sit right on an entry, the native stack need not be looked at. */
static inline bool runs_in_plain_entry(struct plain_entry *plain, const struct thunk_call *call)
{
    if (plain->crossings != lua_presence.crossings ||
        (uintptr_t)plain->c_frame - (uintptr_t)call > PLAIN_DISTANCE_MAX ||
        !lua_state_is_open(&plain->entry.state))
        return false;
    const struct lua_entry *entry = &plain->entry;
    const struct luajit_layout *layout = &entry->runtime->layout;
    return luajit_running(layout, entry->state.global).thread == entry->thread &&
           luajit_c_frame_at(luajit_thread(entry->thread)->c_frame) == plain->c_frame &&
           luajit_activity(layout, entry->state.global) >= layout->interpreting;
}

uint32_t splice_allocation(struct buffer *buffer, void *call)
{
    struct lua_scratch *scratch = lua_scratch_of(buffer);
    if (unlikely(!scratch))
        return 0;
    if (runs_in_plain_entry(&scratch->plain, call)) {
        const struct lua_entry *entry = &scratch->plain.entry;
        struct lua_step *steps = scratch->steps, *limit = steps + SCRIPT_DEPTH_MAX;
        struct lua_step *end =
            read_luajit_thread(&(struct segment){.entry = entry}, scratch->plain.c_frame, true, steps, limit);
        if (likely(end > steps && end < limit))
            return steps_push_all(scratch, entry->runtime, entry->stack, steps, end);
    }
    /* No walk gets through LuaJIT's interpreter without its state. */
    const struct lua_runtime *runtime = lua_runtime_of(call);
    if (runtime->is_late && runtime->dialect->is_luajit &&
        !(lua_presence.runtime && lua_state_is_open(&lua_presence.state)))
        open_calls_find_presence(call);
    return stack_by_path(buffer, scratch, path_start(call));
}

uint32_t splice_native(struct buffer *buffer, struct caller caller)
{
    bool may_run_lua = lua_presence.entry_count || lua_presence.outside_since != lua_joined_at;
    struct lua_scratch *scratch =
        may_run_lua && image_settings.recorded & RECORDED_SCRIPTS ? lua_scratch_of(buffer) : NULL;
    struct path_frame *path = scratch ? path_find(&scratch->paths, caller) : NULL;
    if (path && path->role != PATH_BOTTOM)
        return stack_under_entry(buffer, scratch, caller, path);
    if (path && path->open_runtime)
        return stack_of_open_calls(scratch, caller, path, NULL);
    if (scratch)
        lua_presence.outside_since = lua_joined_at;
    return 0;
}

/* Only LuaJIT tells its collector from the little else that frees. */
static __attribute__((noinline)) uint32_t stack_of_free(struct lua_scratch *scratch,
                                                        const struct thunk_call *call, uintptr_t *site)
{
    struct caller start = path_start(call);
    bool is_luajit = lua_runtime_of(call)->dialect->is_luajit;
    const struct path_frame *path = is_luajit ? path_find(&scratch->paths, start) : NULL;
    struct lua_entry *entry = path ? path_entry(path, start) : NULL;
    struct lua_step step = steps_internal(is_luajit ? "runtime" : collector);
    if (entry && lua_state_is_open(&entry->state))
        read_segment(&(struct segment){start, path, entry, NULL}, &step, &step + 1);
    uint32_t stack = steps_push(scratch, lua_runtime_of(call), 0, step);
    if (step.key == steps_internal(collector).key) {
        *site = call->return_address;
        scratch->collector_stack = stack;
    }
    return stack;
}

uint32_t splice_free(struct buffer *buffer, void *context)
{
    const struct thunk_call *call = context;
    struct lua_scratch *scratch = lua_scratch_of(buffer);
    if (!scratch)
        return 0;
    uintptr_t *site =
        &scratch->collector_sites[path_chain_add(0, call->return_address) >> 40 & (COLLECTOR_CACHE_SIZE - 1)];
    return *site == call->return_address ? scratch->collector_stack : stack_of_free(scratch, call, site);
}
