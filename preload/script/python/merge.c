#include "preload/script/python/merge.h"

#include "preload/script/python/cache.h"
#include "preload/script/python/chain.h"
#include "recorder/base/python_path.h"
#include "recorder/elf/eh_frame.h"
#include "recorder/format/stack_records.h"
#include "recorder/modules/module_symbols.h"
#include "recorder/scripts/script_state.h"
#include "recorder/scripts/script_table.h"
#include "recorder/stacks/stack_step.h"
#include "recorder/stacks/stack_tree.h"
#include "recorder/store/quota.h"

enum { MERGED_MAX = 2 * CHAIN_MAX, NATIVE_STEP_MAX = 8 * CHAIN_MAX, C_FRAME_PREVIOUS = 16 };

struct python_frame {
    const char *frame;
    uintptr_t anchor; /* the address that its stretch has on the native stack; 0 if none */
    uint32_t id;
};

/* Both lists start with the innermost. */
struct merge {
    size_t frame_count, frames_taken, id_count;
    bool is_cut; /* the chain goes on after the last of `frames` */
    struct python_names names;
    struct python_frame frames[CHAIN_MAX];
    uint32_t ids[MERGED_MAX + 1];
};

static struct id_cache frame_ids;
static struct code_range evaluation[2];

/* gcc moves a function's cold blocks apart, to a place with no exported name. Their unwind entry follows the
 * function's, and unlike a function's it starts with the frame already made. */
void python_merge_start(void)
{
    struct fde hot, next;
    evaluation[0] = evaluation[1] = (struct code_range){0};
    if (!eh_frame_find_fde(python.module, (uintptr_t)python.api.evaluate, &hot))
        return;
    evaluation[0] = (struct code_range){hot.start, hot.start + hot.size};
    if (eh_frame_read_fde(python.module, (uintptr_t)hot.instructions.end, &next) &&
        unwind_rule_find(python.module, next.start).offset !=
            unwind_rule_find(python.module, hot.start).offset)
        evaluation[1] = (struct code_range){next.start, next.start + next.size};
}

/* 0 for a frame that is not shown. */
static uint32_t id_of_frame(struct merge *merge, const char *frame)
{
    size_t offset;
    if (!chain_offset(frame, &offset))
        return 0;
    uint64_t key = chain_key_add(script_key_add(KEY_FRAME, script_epoch), frame);
    uint32_t id = id_cache_get(&frame_ids, key);
    if (id)
        return id;
    const char *code = chain_code(frame);
    id = script_frame(SCRIPT_FRAME_LINE, python_code_function(code, &merge->names),
                      python_code_line(code, offset), 0);
    return id ? id_cache_put(&frame_ids, key, id) : FRAME_UNDEFINED;
}

/* In 3.11 each call from C has a _PyCFrame, which points to the innermost frame of its stretch. */
static const char *c_frame_of(const char *frame, const char *c_frame)
{
    for (const char *outer; (outer = python_pointer_at(c_frame, C_FRAME_PREVIOUS)) &&
                            python_pointer_at(outer, python.layout.thread.frame) == frame;)
        c_frame = outer;
    return c_frame;
}

static void read_chain(struct merge *merge, const char *thread)
{
    const char *c_frame =
        python.layout.minor == 11 ? python_pointer_at(thread, python.layout.thread.c_frame) : NULL;
    const char *frame = chain_first(thread);
    size_t count = 0, anchored = 0;
    for (size_t depth = 0; frame && depth < CHAIN_MAX; depth++, frame = chain_next(frame)) {
        c_frame = c_frame ? c_frame_of(frame, c_frame) : NULL;
        if (chain_is_entry(frame)) {
            while (anchored < count)
                merge->frames[anchored++].anchor = (uintptr_t)frame;
        } else {
            merge->frames[count] =
                (struct python_frame){frame, (uintptr_t)c_frame, id_of_frame(merge, frame)};
            count += merge->frames[count].id != 0;
        }
    }
    merge->is_cut = frame != NULL;
    /* A stretch that is cut short still needs its place. */
    while (python.layout.minor >= 12 && anchored < count && frame && !chain_is_entry(frame))
        frame = chain_next(frame);
    while (python.layout.minor >= 12 && anchored < count)
        merge->frames[anchored++].anchor = (uintptr_t)frame;
    merge->frame_count = count;
    merge->frames_taken = merge->id_count = 0;
}

static void add_id(struct merge *merge, uint32_t id)
{
    if (id && merge->id_count < MERGED_MAX)
        merge->ids[merge->id_count++] = id;
    else if (id)
        merge->is_cut = true;
}

/* Adds the Python frames that one native frame runs. That ends on the stack at `top`. */
static void add_stretch(struct merge *merge, struct unwind_cursor native, uintptr_t top)
{
    const struct python_frame *next = merge->frames + merge->frames_taken,
                              *end = merge->frames + merge->frame_count;
    if (python.layout.minor >= 11)
        for (; next < end && next->anchor >= native.stack_pointer && next->anchor < top; next++)
            add_id(merge, next->id);
    else if (next < end && (code_range_holds(evaluation[0], native.address - 1) ||
                            code_range_holds(evaluation[1], native.address - 1)))
        add_id(merge, next++->id);
    merge->frames_taken = (size_t)(next - merge->frames);
}

/* Keeps the native frames that stacks_capture would. */
static void add_native_frames(struct merge *merge, struct caller caller)
{
    struct unwind_cursor cursor = caller_cursor(caller);
    struct stack_window window;
    stack_window_open(&window, (uintptr_t)caller.hook_frame);
    struct stack_step step = {0};
    uint32_t way_in = 0; /* the outermost so far of a run of the interpreter's frames */
    for (size_t count = 0, has_caller = true; has_caller && count < NATIVE_STEP_MAX; count++) {
        has_caller = stack_step_take(&step, &window, &cursor, step.flags & STEP_INTERRUPTED);
        add_stretch(merge, step.from, cursor.stack_pointer);
        if (merge->is_cut && merge->frames_taken == merge->frame_count)
            return;
        if (step.facts.rule.is_interpreter) {
            way_in = step.facts.id;
        } else if (step.facts.rule.role != CODE_FORWARDER || merge->id_count) {
            add_id(merge, way_in);
            add_id(merge, step.facts.id);
            way_in = 0;
        }
    }
    /* Where unwinding ends early, the rest of the chain is still known. */
    if (merge->frames_taken == merge->frame_count)
        add_id(merge, way_in);
}

/* The innermost frames would often be a library's alone, so this takes the program's own lines if there are
 * any. */
static uint32_t short_stack(struct merge *merge)
{
    uint32_t ids[QUOTA_SHORT_STACK_MAX];
    size_t count = 0;
    for (size_t i = 0; i < merge->frame_count && count < QUOTA_SHORT_STACK_MAX; i++) {
        const struct script_function *function =
            python_code_function(chain_code(merge->frames[i].frame), &merge->names);
        if (function && python_path_kind_of(function->chunk->file) == PYTHON_PATH_OWN)
            ids[count++] = merge->frames[i].id;
    }
    for (size_t i = 0, has_own = count; !has_own && i < merge->frame_count && i < QUOTA_SHORT_STACK_MAX; i++)
        ids[count++] = merge->frames[i].id;
    return stack_tree_shorten(ids, count);
}

static uint32_t push_all(struct merge *merge)
{
    uint32_t stack = 0;
    for (size_t left = merge->id_count; left > 0;) {
        uint32_t run[STACK_RUN_MAX], length = 0;
        while (left > 0 && length < STACK_RUN_MAX)
            run[length++] = merge->ids[--left];
        stack_tree_extend(stack, run, length);
        stack = run[length - 1];
    }
    return stack == STACK_REFUSED ? short_stack(merge) : stack;
}

uint32_t python_merge(struct buffer *buffer, struct caller caller, const char *thread)
{
    struct merge *merge = scratch_get(&script_state(buffer)->python, sizeof *merge);
    if (!merge)
        return 0;
    read_chain(merge, thread);
    add_native_frames(merge, caller);
    while (merge->frames_taken < merge->frame_count)
        add_id(merge, merge->frames[merge->frames_taken++].id);
    if (merge->is_cut)
        merge->ids[merge->id_count++] =
            script_frame(SCRIPT_FRAME_INTERNAL, script_function_named("frames left out"), 0, 0)
                ?: FRAME_UNDEFINED;
    return push_all(merge);
}
