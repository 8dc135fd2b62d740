/* Reads JavaScript's frames straight from memory: quickly, but only as addresses.
 *
 * Each call from C++ into JavaScript keeps an activation in its native frame, and a context has the list of
 * them. An interpreter's activation leads to frames on the heap. One of compiled code leads to its exit
 * frame, from which its frames follow on the native stack. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_ACTIVATIONS_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_ACTIVATIONS_H

#include "preload/script/spidermonkey/engine.h"
#include "recorder/base/hash.h"
#include "recorder/stacks/stack_bounds.h"
#include "recorder/stacks/stacks.h"

enum { JS_STEP_MAX = 2048 };

/* A native frame, or one of JavaScript into which several functions may be inlined. */
struct js_step {
    uintptr_t frame;                /* its address; 0 for a native one */
    const struct js_script *script; /* NULL in compiled code */
    uintptr_t position;             /* in the bytecode or the compiled code; a native frame's id */
};

/* Innermost first. */
struct js_steps {
    size_t count;
    uint64_t hash;
    struct js_step items[JS_STEP_MAX];
};

static inline uint64_t js_step_key(const struct js_step *step)
{
    return step->position + (uintptr_t)step->script * HASH_FACTOR;
}

static inline bool js_steps_add(struct js_steps *steps, struct js_step step)
{
    if (unlikely(steps->count == JS_STEP_MAX))
        return false;
    steps->items[steps->count++] = step;
    steps->hash = ((steps->hash ^ steps->hash >> 32) + js_step_key(&step)) * HASH_FACTOR;
    return true;
}

/* js::Activation, with what follows it in each of its two kinds. */
struct js_activation {
    struct js_context *context;
    const void *compartment;
    const struct js_activation *outer;
    uint8_t unread[0x54];
    uint32_t is_compiled;
    uintptr_t exit_frame; /* of compiled code. Stale unless the call in progress has just set it. */
    uintptr_t bytecode;   /* this and the next two are the interpreter's */
    const struct js_interpreter_frame *innermost, *outermost;
};

static inline const struct js_activation *js_innermost_activation(const struct js_context *context)
{
    return *(const struct js_activation *const *)((const char *)context + js_engine.activation_offset);
}

/* Both add an activation's frames, and are false if they cannot get to the last. */
bool js_read_interpreted(const struct js_activation *activation, struct js_steps *steps);

/* Also moves the cursor from the compiled code to the C++ that entered it. */
bool js_read_compiled(const struct js_activation *activation, struct js_steps *steps,
                      struct stack_window *window, struct unwind_cursor *cursor);

/* Of the outermost function in a frame. */
const struct js_script *js_step_script(const struct js_step *step);

#endif
