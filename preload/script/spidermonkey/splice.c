#include "preload/script/spidermonkey/splice.h"

#include "js_machine_code.h"
#include "preload/script/spidermonkey/sites.h"
#include "recorder/format/stack_records.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/scripts/script_state.h"
#include "recorder/stacks/stack_step.h"
#include "recorder/stacks/stack_tree.h"
#include "recorder/store/problems.h"
#include "recorder/store/quota.h"

/* How a walk ends. Those from END_COLLECTOR on get a frame in place of the rest. */
enum walk_end { END_NOT_OURS, END_BOTTOM, END_COLLECTOR, END_COMPILED, END_TOO_DEEP };

static const char *const end_names[] = {[END_COLLECTOR] = "garbage collector",
                                        [END_COMPILED] = "compiled JavaScript",
                                        [END_TOO_DEEP] = "frames left out"};

enum { RECENT_COUNT = 1024, STACK_ALIGNMENT = 16 };

struct recent_frame {
    uintptr_t address;
    union frame_facts facts;
};

struct js_scratch {
    uint32_t generation;                      /* the frames_generation of `recent` */
    struct recent_frame recent[RECENT_COUNT]; /* by their stack pointers */
    struct instruction_cache instructions;
    struct js_steps steps;
    uint32_t frames[JS_STEP_MAX + 1]; /* of a stack, innermost first */
    struct js_sites sites;
};

struct walk {
    struct js_scratch *scratch;
    struct stack_window window;
    struct unwind_cursor cursor;
    const struct js_activation *activation; /* the next one outward */
    bool is_collecting;
    bool has_script;   /* so far */
    bool hides_engine; /* its frames are shown only where it is the one that allocates */
};

/* Compiled code sets its exit frame only for calls that may throw or collect. It leaves the old one in place
 * for the others, which may allocate all the same. */
static bool has_set_exit_frame(struct js_scratch *scratch, uintptr_t return_address)
{
    struct js_fact *fact = js_sites_fact(&scratch->sites, ~return_address);
    if (unlikely(!fact->count)) {
        fact->count = 1;
        fact->value =
            js_code_stores_frame(&scratch->instructions, return_address, js_engine.activation_offset,
                                 offsetof(struct js_activation, exit_frame));
    }
    return fact->value;
}

static bool is_sound(const struct js_activation *activation)
{
    return activation->context == js_thread.context && activation->is_compiled <= 1;
}

static bool cross_compiled_code(struct walk *walk)
{
    const struct js_activation *activation = walk->activation;
    if (!activation || !is_sound(activation) || !activation->is_compiled ||
        !has_set_exit_frame(walk->scratch, walk->cursor.address))
        return false;
    walk->activation = activation->outer;
    walk->has_script = walk->hides_engine = true;
    return js_read_compiled(activation, &walk->scratch->steps, &walk->window, &walk->cursor);
}

/* For an activation in the native frame that the walk has just left. One of compiled code is met so only
 * before that code starts and after it ends. */
static bool cross_interpreter(struct walk *walk)
{
    const struct js_activation *activation = walk->activation;
    if (!is_sound(activation) || activation->is_compiled)
        return false;
    walk->activation = activation->outer;
    walk->has_script = walk->hides_engine = true;
    return js_read_interpreted(activation, &walk->scratch->steps);
}

static enum walk_end end_early(const struct walk *walk)
{
    return walk->is_collecting                         ? END_COLLECTOR
           : walk->scratch->steps.count == JS_STEP_MAX ? END_TOO_DEEP
                                                       : END_COMPILED;
}

static bool is_compiled_code(const struct stack_step *step)
{
    return step->flags & STEP_GUESSED && !modules_find(step->from.address);
}

/* A lookup by address must wait for the step before. One by stack pointer can start early. */
static ALWAYS_INLINE bool take_step(struct walk *walk, struct stack_step *step)
{
    struct recent_frame *recent =
        &walk->scratch->recent[walk->cursor.stack_pointer / STACK_ALIGNMENT % RECENT_COUNT];
    if (likely(recent->address == walk->cursor.address && recent->facts.word)) {
        *step = (struct stack_step){.from = walk->cursor, .facts = recent->facts};
        return stack_step_plainly(step, &walk->window, &walk->cursor);
    }
    bool has_caller = stack_step_take(step, &walk->window, &walk->cursor, false);
    if (step->facts.rule.kind <= RULE_FRAME_POINTER && !(step->flags & STEP_UNTRACEABLE))
        *recent = (struct recent_frame){step->from.address, step->facts};
    return has_caller;
}

static enum walk_end take_steps(struct walk *walk)
{
    struct js_steps *steps = &walk->scratch->steps;
    for (bool has_caller = true; has_caller;) {
        struct stack_step step;
        has_caller = take_step(walk, &step);
        if (unlikely(is_compiled_code(&step))) {
            walk->cursor = step.from;
            if (walk->is_collecting || !(has_caller = cross_compiled_code(walk)))
                return end_early(walk);
            continue;
        }
        /* A handler may have interrupted anything, and on another stack the activations have no place. */
        if (unlikely(step.flags & STEP_INTERRUPTED) ||
            (walk->activation && (uintptr_t)walk->activation < step.from.stack_pointer))
            return END_NOT_OURS;
        if (unlikely(step.facts.rule.role) && !steps->count) {
            if (step.facts.rule.role == CODE_FORWARDER)
                continue;
            return END_NOT_OURS;
        }
        bool is_engine = js_engine_holds(step.from.address);
        walk->hides_engine |= !is_engine && step.facts.id;
        if (step.facts.id && !(is_engine && walk->hides_engine) &&
            !js_steps_add(steps, (struct js_step){.position = step.facts.id}))
            return END_TOO_DEEP;
        if (walk->activation && (uintptr_t)walk->activation < walk->cursor.stack_pointer &&
            (walk->is_collecting || !cross_interpreter(walk)))
            return end_early(walk);
    }
    return walk->has_script ? END_BOTTOM : END_NOT_OURS;
}

static uint32_t frame_of_end(enum walk_end end)
{
    static _Atomic uint32_t noted_epoch;
    if (end == END_COMPILED && atomic_exchange(&noted_epoch, script_epoch) != script_epoch)
        problem_note(false, "`compiled JavaScript` stands for allocations at which SpiderMonkey's compiled "
                            "code does not say where it is. For their lines, keep it interpreting: "
                            "JIT_OPTION_baselineInterpreterWarmUpThreshold=1000000000");
    return script_frame(SCRIPT_FRAME_INTERNAL, script_function_named(end_names[end]), 0, 0);
}

/* Fills the scratch's frames, and returns their number. Unless `is_learnt`, they end before the first script.
 */
static size_t list_frames(struct js_scratch *scratch, enum walk_end end, bool is_learnt, size_t *native_count)
{
    size_t count = 0;
    *native_count = 0;
    for (size_t i = 0; i < scratch->steps.count && count < JS_STEP_MAX; i++) {
        const struct js_step *step = &scratch->steps.items[i];
        if (!step->frame) {
            *native_count += count == *native_count;
            scratch->frames[count++] = (uint32_t)step->position;
            continue;
        }
        if (!is_learnt) {
            end = END_COMPILED;
            break;
        }
        const struct js_fact *site = js_sites_fact(&scratch->sites, js_step_key(step));
        for (size_t inlined = 0; inlined < site->count && count < JS_STEP_MAX; inlined++)
            scratch->frames[count++] = scratch->sites.frames[site->value + inlined] ?: FRAME_UNDEFINED;
    }
    if (count == JS_STEP_MAX || end != END_BOTTOM)
        scratch->frames[count] = frame_of_end(count == JS_STEP_MAX ? END_TOO_DEEP : end) ?: FRAME_UNDEFINED;
    return count + (count == JS_STEP_MAX || end != END_BOTTOM);
}

/* If a ring has no room for the whole, the script's frames are the ones to keep. */
static uint32_t push_frames(const uint32_t *frames, size_t count, size_t native_count)
{
    uint32_t stack = 0;
    for (size_t left = count; left > 0;) {
        uint32_t run[STACK_RUN_MAX];
        size_t length = 0;
        while (length < STACK_RUN_MAX && left > 0)
            run[length++] = frames[--left];
        stack_tree_extend(stack, run, length);
        stack = run[length - 1];
    }
    count -= native_count;
    return stack != STACK_REFUSED
               ? stack
               : stack_tree_shorten(frames + native_count,
                                    count < QUOTA_SHORT_STACK_MAX ? count : QUOTA_SHORT_STACK_MAX);
}

static __attribute__((noinline)) uint32_t learn_stack(struct js_scratch *scratch, enum walk_end end,
                                                      struct js_fact *known)
{
    bool is_learnt = js_sites_learn(&scratch->sites, &scratch->steps);
    if (js_engine.is_refuted)
        return 0;
    size_t native_count, count = list_frames(scratch, end, is_learnt, &native_count);
    uint32_t stack = push_frames(scratch->frames, count, native_count);
    known->value = is_learnt ? stack : 0;
    return stack;
}

uint32_t js_splice(struct buffer *buffer, struct caller caller)
{
    /* Above level 0, this hook has interrupted another, and perhaps the engine's walk. */
    if (!js_thread.context || buffer->level > 0 || !js_engine.module || js_engine.is_refuted)
        return 0;
    struct walk walk = {
        .activation = js_innermost_activation(js_thread.context),
        .cursor = caller_cursor(caller),
    };
    if (!walk.activation ||
        !(walk.scratch = scratch_get(&script_state(buffer)->spidermonkey, sizeof *walk.scratch)))
        return 0;
    struct js_scratch *scratch = walk.scratch;
    walk.is_collecting = js_engine.heap_state() != 0;
    scratch->steps.count = scratch->steps.hash = 0;
    uint32_t generation = atomic_load_explicit(&frames_generation, memory_order_acquire);
    if (unlikely(scratch->generation != generation))
        memset(scratch->recent, 0, sizeof scratch->recent);
    scratch->generation = generation;
    js_sites_refresh(&scratch->sites);
    stack_window_open(&walk.window, (uintptr_t)caller.hook_frame);
    enum walk_end end = take_steps(&walk);
    if (end == END_NOT_OURS)
        return 0;
    struct js_fact *known = js_sites_fact(&scratch->sites, scratch->steps.hash + end);
    return likely(known->value) ? known->value : learn_stack(scratch, end, known);
}
