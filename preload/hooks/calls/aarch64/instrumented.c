/* The hooks that -finstrument-functions calls at each entry and exit. They begin with the second tier of
 * call_writer.h. */
#include "preload/hooks/table/hook.h"
#include "recorder/calls/call_events.h"

static ALWAYS_INLINE void record(enum call_action action, void *function, void *call_site,
                                 struct caller caller)
{
    struct unwind_cursor cursor = caller_cursor(caller);
    const struct call_point point = {.stack_pointer = cursor.stack_pointer,
                                     .function = (uintptr_t)function,
                                     .call_site = (uint32_t)(uintptr_t)call_site,
                                     .hook_site = (uint32_t)cursor.address,
                                     .frame_pointer = (uint32_t)cursor.frame_pointer,
                                     .source = SOURCE_INSTRUMENTED};
    if (!call_writer_try(action, &point))
        call_events_record(action, &point);
}

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

EXPORT void __cyg_profile_func_enter(void *function, void *call_site)
{
    record(CALL_ACTION_ENTER, function, call_site, CALLER());
}

EXPORT void __cyg_profile_func_exit(void *function, void *call_site)
{
    record(CALL_ACTION_EXIT, function, call_site, CALLER());
}
