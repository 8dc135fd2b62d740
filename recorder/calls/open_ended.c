/* Built without vector registers. */
#include "recorder/calls/open_ended.h"

#include "call_stubs.h"
#include "recorder/calls/call_deferral.h"
#include "recorder/calls/call_events.h"
#include "recorder/calls/measured_code.h"
#include "recorder/libcalls/library_functions.h"
#include "recorder/libcalls/waits.h"
#include "recorder/modules/modules.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/thread.h"

enum { CHECKS_PER_RECOUNT = 256 };

__thread uint32_t open_ended_count;
static struct word_map cut_functions; /* those that the recording has been told of */

struct request {
    enum call_action action;
    struct call_point point;
};

static void record_slowly(void *argument)
{
    const struct request *request = argument;
    call_events_record(request->action, &request->point);
}

static void record(enum call_action action, uintptr_t function, const uintptr_t *return_address)
{
    struct request request = {
        action,
        {.stack_pointer = (uintptr_t)return_address, .function = function, .source = SOURCE_REWRITTEN}};
    if (!call_writer_try(action, &request.point))
        call_with_vectors_saved(&request, NULL, NULL, record_slowly);
}

static bool is_recording(void)
{
    if (unlikely(recording_peek(RECORDED_CALLS) == RECORDING_UNKNOWN))
        record(CALL_ACTION_PREPARE, 0, NULL);
    return recording_peek(RECORDED_CALLS) == RECORDING_ON;
}

/* The thread's open calls, until buffer_release. NULL in a handler that has interrupted a hook. */
static ALWAYS_INLINE struct call_stack *claim_calls(void)
{
    if (unlikely(!call_state(buffer_of_thread)->is_ready))
        record(CALL_ACTION_PREPARE, 0, NULL);
    struct buffer *buffer = buffer_of_thread;
    if (buffer->user || !buffer_claim(buffer, cpu_stack_pointer()))
        return NULL;
    if (likely(call_state(buffer)->is_ready))
        return call_stack_of_thread;
    buffer_release(buffer);
    return NULL;
}

/* False unless the innermost call has this return address. */
static bool leave_open(const uintptr_t *return_address)
{
    struct call_stack *stack = claim_calls();
    if (!stack)
        return false;
    if (stack->top->point.stack_pointer != (uintptr_t)return_address)
        call_deferral_gather(buffer_of_thread);
    struct call_point *entry = &stack->top->point;
    bool is_innermost =
        entry->stack_pointer == (uintptr_t)return_address && entry->source == SOURCE_REWRITTEN;
    if (is_innermost) {
        entry->source = SOURCE_OPEN_ENDED;
        open_ended_count++;
    }
    buffer_release(buffer_of_thread);
    return is_innermost;
}

/* Calls that were left in some other way are still in the count, and would slow every check for good. */
static void recount_now_and_then(const struct call_stack *stack)
{
    static __thread unsigned checks;
    if (++checks % CHECKS_PER_RECOUNT != 0)
        return;
    open_ended_count = 0;
    for (const struct call_frame *frame = stack->top; frame > stack->frames; frame--)
        open_ended_count += frame->point.source == SOURCE_OPEN_ENDED;
}

/* What returns to one address: a function, and under it the library function that it has jumped to. */
struct returning {
    uintptr_t function, library_function;
};

static struct returning find_returning(const uintptr_t *return_address)
{
    struct returning found = {0};
    const struct call_stack *stack = open_ended_count && is_recording() ? claim_calls() : NULL;
    if (!stack)
        return found;
    const struct call_point exit = {.stack_pointer = (uintptr_t)return_address, .source = SOURCE_REWRITTEN};
    bool may_be_open = stack->top->above_jump || stack->top->point.stack_pointer <= exit.stack_pointer;
    const struct call_frame *frame = may_be_open ? call_stack_find_exit(stack, &exit) : NULL;
    if (frame && frame->point.source == SOURCE_OPEN_ENDED) {
        found.function = frame->point.function;
        if (frame < stack->top && frame[1].point.stack_pointer == (uintptr_t)(return_address - 1))
            found.library_function = frame[1].point.function;
    } else {
        recount_now_and_then(stack);
    }
    buffer_release(buffer_of_thread);
    return found;
}

static void sample_waits(void *function)
{
    waits_sample((uintptr_t)function);
}

void open_ended_library_ends(uintptr_t function)
{
    if (!waits_pass_boundary())
        call_with_vectors_saved((void *)function, NULL, NULL, sample_waits);
}

void open_ended_library_begins(void)
{
    open_ended_library_ends(0);
}

static void end_call(uintptr_t function, const uintptr_t *return_address)
{
    if (function & FUNCTION_IS_LIBRARY)
        open_ended_library_ends(function);
    else if (image_settings.recorded & RECORDED_LIBCALLS)
        open_ended_library_ends(0);
    record(CALL_ACTION_EXIT, function, return_address);
    open_ended_count -= open_ended_count > 0;
}

static bool end_calls(const uintptr_t *return_address)
{
    struct returning found = find_returning(return_address);
    if (found.library_function)
        end_call(found.library_function, return_address - 1);
    if (found.function)
        end_call(found.function, return_address);
    return found.function;
}

void open_ended_return(uintptr_t unused, const uintptr_t *return_address)
{
    (void)unused;
    end_calls(return_address);
}

/* One whose end will not be seen is counted, and takes no time. */
static void enter_library(uintptr_t function, const uintptr_t *return_address, bool has_check)
{
    record(CALL_ACTION_ENTER, function, return_address);
    open_ended_library_begins();
    if (!has_check || !leave_open(return_address))
        record(CALL_ACTION_EXIT, function, return_address);
}

/* Turns an address into its key. */
static void learn_pointer(void *word)
{
    *(uintptr_t *)word = library_function_learn_pointer(*(uintptr_t *)word);
}

/* The key of the library function that the code at `from` reaches so, or 0. */
static uintptr_t library_function_of(uintptr_t target, uintptr_t from)
{
    if (target & FUNCTION_IS_LIBRARY)
        return target;
    if (target <= TARGET_CONTINUES || recording_peek(RECORDED_LIBCALLS) != RECORDING_ON)
        return 0;
    const struct measured_code *code = measured_code_at(target);
    if (measured_code_sees(code, target))
        return 0;
    uintptr_t key = library_function_of_pointer(target);
    /* In the caller's own module only a stub of the PLT leads to a library, and that has a name. */
    if (code && from - code->start < code->size && (!key || key & FUNCTION_IS_UNNAMED))
        return 0;
    if (!key) {
        key = target;
        call_with_vectors_saved(&key, NULL, NULL, learn_pointer);
    }
    return key & FUNCTION_IS_LIBRARY ? key : 0;
}

void open_ended_call(uintptr_t call_site, const uintptr_t *stack)
{
    uintptr_t function = is_recording() ? library_function_of(stack[-2], call_site) : 0;
    if (function)
        enter_library(function, stack - 1, true);
}

static bool is_seen(uintptr_t address)
{
    return measured_code_sees(measured_code_at(address), address);
}

static void define_cut(void *argument)
{
    uintptr_t function = (uintptr_t)argument;
    struct loaded_module *module = modules_find(function);
    if (module)
        DEFINITIONS_WRITE_FIELDS(EXTENDED_CALL_CUT, NULL, module_id(module), function - module->bias);
    word_map_put(&cut_functions, function, true);
}

static void note_cut(uintptr_t function)
{
    if (!word_map_get(&cut_functions, function))
        call_with_vectors_saved((void *)function, NULL, NULL, define_cut);
}

void open_ended_tail_call(uintptr_t function, const uintptr_t *stack)
{
    uintptr_t target = stack[-2];
    if (!is_recording())
        return;
    if (is_seen(target)) {
        record(CALL_ACTION_EXIT, function, stack);
        return;
    }
    bool stays_open = (target == TARGET_CONTINUES || is_seen(*stack)) && leave_open(stack);
    uintptr_t library_function = library_function_of(target, function);
    if (library_function)
        enter_library(library_function, stack - 1, stays_open);
    if (stays_open)
        return;
    record(CALL_ACTION_EXIT, function, stack);
    note_cut(function);
}

void open_ended_onward_tail_call(uintptr_t function, const uintptr_t *stack)
{
    if (open_ended_count && !is_seen(*stack) && end_calls(stack) && !is_seen(stack[-2]))
        note_cut(function);
}

void open_ended_forget_module(struct loaded_module *module)
{
    word_map_remove_range(&cut_functions, module->start, module->end);
}

void open_ended_forget_parent(void)
{
    word_map_clear(&cut_functions);
}
