#include "preload/script/spidermonkey/activations.h"

enum {
    WORD = sizeof(uintptr_t),
    INTERPRETER_FRAME_MOVED = 0x100, /* it goes on as a frame of compiled code */
    BASELINE_FRAME_INTERPRETED = 2,
    CALLEE_IS_SCRIPT = 2,
    CALLEE_TAGS = 3,
    FUNCTION_SCRIPT_OFFSET = 0x28,
    /* What the code that enters JavaScript pushes after its frame pointer, in version 102. */
    ENTRY_SAVED_SIZE = 6 * WORD,
};

/* The low bits of a frame's descriptor say what its caller is. Those not named here are stubs. */
enum caller_kind { CALLER_ION = 0, CALLER_BASELINE = 1, CALLER_NATIVE = 3, CALLER_KIND_MASK = 15 };

struct js_interpreter_frame {
    uint32_t flags;
    const struct js_script *script;
    uintptr_t unread[3];
    const struct js_interpreter_frame *caller;
    uintptr_t caller_bytecode;
};

/* A frame of compiled code. Offsets count from its address. */
struct compiled_layout {
    bool has_frame_pointers; /* else a descriptor has the distance to the caller */
    int return_address, descriptor, callee;
    int flags, script, bytecode; /* of Baseline, whose interpreter keeps the last two */
    unsigned unreadable_callers; /* by their kind's bit: WebAssembly, and a frame that is being rebuilt */
};

static const struct compiled_layout layout_102 = {false, 0, 8, 16, -0x18, -0x50, -0x48, 7 << 7};
static const struct compiled_layout layout_128 = {true, 8, 16, 24, -0x10, -0x48, -0x40, 7 << 8};

static const struct compiled_layout *compiled_layout(void)
{
    return js_engine.release->major == 102 ? &layout_102 : &layout_128;
}

bool js_read_interpreted(const struct js_activation *activation, struct js_steps *steps)
{
    uintptr_t bytecode = activation->bytecode;
    for (const struct js_interpreter_frame *frame = activation->innermost;; frame = frame->caller) {
        if (unlikely(!js_engine.is_confirmed) &&
            !(os_is_readable(frame) && os_is_readable(&frame->caller_bytecode)))
            return false;
        if ((frame != activation->innermost || !(frame->flags & INTERPRETER_FRAME_MOVED)) &&
            !js_steps_add(steps, (struct js_step){(uintptr_t)frame, frame->script, bytecode}))
            return false;
        if (frame == activation->outermost)
            return true;
        bytecode = frame->caller_bytecode;
    }
}

static uintptr_t word_at(uintptr_t frame, int offset)
{
    return *(const uintptr_t *)(frame + (uintptr_t)offset);
}

/* In version 102, bits 4 to 6 of a descriptor count the words of this frame's header, and those from 8 on the
 * bytes of the caller's frame. */
static uintptr_t caller_of(const struct compiled_layout *layout, uintptr_t frame, uintptr_t descriptor)
{
    return layout->has_frame_pointers ? word_at(frame, 0)
                                      : frame + (descriptor >> 4 & 7) * WORD + (descriptor >> 8);
}

static struct js_step compiled_step(const struct compiled_layout *layout, enum caller_kind kind,
                                    uintptr_t frame, uintptr_t return_address)
{
    if (kind == CALLER_BASELINE && word_at(frame, layout->flags) & BASELINE_FRAME_INTERPRETED)
        return (struct js_step){frame, (const struct js_script *)word_at(frame, layout->script),
                                word_at(frame, layout->bytecode)};
    return (struct js_step){frame, NULL, return_address};
}

bool js_read_compiled(const struct js_activation *activation, struct js_steps *steps,
                      struct stack_window *window, struct unwind_cursor *cursor)
{
    const struct compiled_layout *layout = compiled_layout();
    uintptr_t frame = activation->exit_frame, end = (uintptr_t)activation - 4 * WORD;
    /* All between the cursor and the activation is stack in use, so nothing in there faults. */
    if (frame % WORD || frame < cursor->stack_pointer || frame > end)
        return false;
    for (;;) {
        uintptr_t descriptor = word_at(frame, layout->descriptor);
        uintptr_t caller = caller_of(layout, frame, descriptor);
        enum caller_kind kind = descriptor & CALLER_KIND_MASK;
        if (layout->unreadable_callers >> kind & 1 || caller <= frame || caller > end)
            return false;
        if (kind <= CALLER_BASELINE &&
            !js_steps_add(steps, compiled_step(layout, kind, caller, word_at(frame, layout->return_address))))
            return false;
        frame = caller;
        if (kind == CALLER_NATIVE)
            break;
    }
    if (!layout->has_frame_pointers)
        frame += ENTRY_SAVED_SIZE;
    cursor->stack_pointer = frame + 2 * WORD;
    return stack_window_read(window, frame, &cursor->frame_pointer) &&
           stack_window_read(window, frame + WORD, &cursor->address) && js_engine_holds(cursor->address);
}

const struct js_script *js_step_script(const struct js_step *step)
{
    if (step->script)
        return step->script;
    uintptr_t callee = word_at(step->frame, compiled_layout()->callee);
    uintptr_t address = callee & ~(uintptr_t)CALLEE_TAGS;
    return (const struct js_script *)(callee & CALLEE_IS_SCRIPT ? address
                                                                : word_at(address, FUNCTION_SCRIPT_OFFSET));
}
