#include "preload/script/lua/merge.h"

#include <string.h>

#include "preload/script/lua/steps.h"

struct merge {
    const struct path_frame *run; /* the outermost frame of the next one; NULL after the last */
    size_t runs_left, functions_left;
    struct lua_step *start, *next;
};

static const struct path_frame *next_run(const struct path_frame *frame)
{
    while (frame->has_host && frame->role != PATH_HOST)
        frame = frame->callee;
    return frame->has_host ? frame : NULL;
}

static const struct path_frame *after_run(const struct path_frame *frame)
{
    while (frame->role == PATH_HOST)
        frame = frame->callee;
    return next_run(frame);
}

/* When there are too many, the innermost frames are the ones to keep. */
static void add(struct merge *merge, struct lua_step step)
{
    if (merge->next == merge->start) {
        size_t kept = MERGED_DEPTH_MAX / 2;
        merge->next += kept;
        memmove(merge->next, merge->start, kept * sizeof step);
        merge->next[kept - 1] = steps_internal("frames left out");
    }
    *--merge->next = step;
}

static void add_run(struct merge *merge)
{
    for (const struct path_frame *frame = merge->run; frame->role == PATH_HOST; frame = frame->callee)
        add(merge, lua_step_of(STEP_NATIVE, frame->address));
    merge->run = after_run(merge->run);
    merge->runs_left--;
}

static bool is_host_function(const struct lua_runtime *runtime, struct lua_step step)
{
    return lua_step_kind(step) == STEP_C_FUNCTION && !code_range_holds(runtime->code, lua_step_value(step)) &&
           !thunk_of_function(lua_step_value(step));
}

/* A C function that ends in a tail call has no run, or one that starts in another function. */
static bool owns_run(const struct merge *merge, struct lua_step function)
{
    return merge->run && (merge->runs_left >= merge->functions_left ||
                          module_function_around(merge->run->address - 1).start == lua_step_value(function));
}

struct lua_step *merge_native_frames(const struct lua_runtime *runtime, const struct path_frame *path,
                                     const struct lua_step *first, const struct lua_step *end,
                                     struct lua_step merged[MERGED_DEPTH_MAX])
{
    struct merge merge = {.run = next_run(path), .start = merged, .next = merged + MERGED_DEPTH_MAX};
    for (const struct path_frame *run = merge.run; run; run = after_run(run))
        merge.runs_left++;
    for (const struct lua_step *step = first; step < end; step++)
        merge.functions_left += is_host_function(runtime, *step);

    while (end-- > first) {
        bool is_host = is_host_function(runtime, *end);
        if (is_host && owns_run(&merge, *end))
            add_run(&merge);
        else
            add(&merge, *end);
        merge.functions_left -= is_host;
        if (end->key == runtime->foreign_call && merge.run && merge.runs_left > merge.functions_left)
            add_run(&merge);
    }
    while (merge.run)
        add_run(&merge);
    return merge.next;
}
