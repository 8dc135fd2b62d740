/* A thread's open calls, and the rules that tell from a stack pointer which of them are still there.
 *
 * No return address is ever replaced, so a call that ends without a return is only noticed from where the
 * next one happens. A wrong guess loses nothing: the reader takes a call back when its exit turns up. Uses no
 * vector register and calls nothing. */
#ifndef RECORDER_CALLS_CALL_STACK_H
#define RECORDER_CALLS_CALL_STACK_H

#include "recorder/format/call_records.h"

enum call_source {
    SOURCE_INSTRUMENTED,
    SOURCE_REWRITTEN,
    SOURCE_BOTH,       /* a rewritten function, between the hooks that the compiler put in it */
    SOURCE_OPEN_ENDED, /* rewritten, and with no exit hook to come: see open_ended.h */
};

/* Where a hook was called from. Addresses that are only compared keep their low half. */
struct call_point {
    uintptr_t stack_pointer; /* rewritten: at the return address; instrumented: as it was before the hook */
    uintptr_t function;
    uint32_t call_site;     /* the return address of the function, or of the one it is inlined in */
    uint32_t hook_site;     /* instrumented: the hook's own return address */
    uint32_t frame_pointer; /* instrumented */
    uint8_t source;
};

struct call_frame {
    _Alignas(64) struct call_point point;
    uint32_t id;
    uint32_t traits;   /* enum function_trait; other bits mean nothing */
    uint64_t ticks;    /* of its entry, under a ring or --min-time; 0 while it is deferred and untimed */
    uint64_t *sums;    /* summary: those of its function in the tally, for the calls after `plain` */
    bool above_jump;   /* it, or a call under it, is on a higher stack than its parent */
    bool is_outermost; /* summary: no open call under it has its function */
    uint16_t held_size : 15; /* while it is deferred: the bytes of call_deferral_hold */
    uint16_t was_joined : 1; /* it has been SOURCE_BOTH */
};

enum { CALL_MOST_LASTING = 8 };

/* frames[0] is no call and has stack pointer 0. There is always a frame after `top`. */
struct call_stack {
    struct call_frame *top;
    struct call_frame *last;  /* `top` may rise up to here */
    struct call_frame *plain; /* the calls after this one are listed and counted */
    struct call_frame *frames;
    size_t unlisted;  /* the outermost calls, which a reader of the current block alone does not know */
    size_t uncounted; /* the outermost calls, entered before a fork or a reset */
    uint64_t image_id, control;
    uint64_t attach_count; /* of the process, when it was last used */
    uint64_t summary_ticks;
    /* For --keep-slowest: the depths of the watched calls that have outlasted a block, from the outermost. */
    size_t lasting[CALL_MOST_LASTING], lasting_count;
};

static inline size_t call_stack_depth(const struct call_stack *stack)
{
    return (size_t)(stack->top - stack->frames);
}

/* For a new call's `above_jump`. */
static inline bool call_stack_is_above_jump(const struct call_stack *stack, const struct call_frame *parent,
                                            uintptr_t stack_pointer)
{
    return parent->above_jump || (parent > stack->frames && parent->point.stack_pointer < stack_pointer);
}

/* The compiler turned the call of the exit hook into a jump, so the function's frame is gone already. */
static inline bool call_point_is_tail(const struct call_point *point)
{
    return point->source == SOURCE_INSTRUMENTED && point->hook_site == point->call_site;
}

/* The call that makes this entry. Those after it have been left. */
struct call_frame *call_stack_find_parent(const struct call_stack *stack, const struct call_point *entry);

/* The call that this exit ends, or NULL if it is not open on this thread. */
struct call_frame *call_stack_find_exit(const struct call_stack *stack, const struct call_point *exit);

/* The call that goes on when a longjmp or an exception arrives with this stack pointer. */
struct call_frame *call_stack_find_landing(const struct call_stack *stack, uintptr_t stack_pointer);

#endif
