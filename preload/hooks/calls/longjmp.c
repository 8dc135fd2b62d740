/* longjmp and its aliases: the calls that they leave end here, with their reason. */
#include <setjmp.h>

#include "jump_buffer.h"
#include "preload/hooks/table/hook.h"
#include "recorder/calls/call_events.h"

void __longjmp_chk(struct __jmp_buf_tag jump_buffer[1], int value) __attribute__((noreturn));

#define LONGJMP_HOOK(name)                                           \
    EXPORT void name(struct __jmp_buf_tag jump_buffer[1], int value) \
    {                                                                \
        call_events_longjmp(jump_buffer_stack_pointer(jump_buffer)); \
        NEXT(name)(jump_buffer, value);                              \
        __builtin_unreachable();                                     \
    }

LONGJMP_HOOK(longjmp)
LONGJMP_HOOK(_longjmp)
LONGJMP_HOOK(siglongjmp)
LONGJMP_HOOK(__longjmp_chk)
