/* The hooks that -finstrument-functions calls at each entry and exit. */
#include "preload/hook.h"
#include "recorder/calls/call_events.h"

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

/* A hook's frame holds its caller's frame pointer and then its own return address. */
static inline struct call_point point_of(void *function, void *call_site, const uintptr_t *hook_frame)
{
    return (struct call_point){.stack_pointer = (uintptr_t)(hook_frame + 2),
                               .function = (uintptr_t)function,
                               .call_site = (uint32_t)(uintptr_t)call_site,
                               .hook_site = (uint32_t)hook_frame[1],
                               .frame_pointer = (uint32_t)hook_frame[0],
                               .source = SOURCE_INSTRUMENTED};
}

/* Apart, so that the fast path can keep its point in registers. */
static __attribute__((noinline)) void record_slowly(void *function, void *call_site,
                                                    const uintptr_t *hook_frame, enum call_action action)
{
    const struct call_point point = point_of(function, call_site, hook_frame);
    if (!call_writer_try(action, &point))
        call_events_record(action, &point);
}

EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct buffer *buffer = call_writer_enter_plainly();
    const struct call_point entry = point_of(function, call_site, frame);
    if (unlikely(!buffer || !call_writer_enter_at_once(buffer, &entry)))
        record_slowly(function, call_site, frame, CALL_ACTION_ENTER);
    __asm__ volatile(""); /* no tail call: the frame is still being read */
}

EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct buffer *buffer = call_writer_enter_plainly();
    const struct call_point exit = point_of(function, call_site, frame);
    if (unlikely(!buffer || !call_writer_exit_at_once(buffer, &exit)))
        record_slowly(function, call_site, frame, CALL_ACTION_EXIT);
    __asm__ volatile("");
}
