/* longjmp and its aliases: the calls that they leave end here, with their reason. */
#include <setjmp.h>

#include "preload/hook.h"
#include "recorder/calls/call_events.h"

void __longjmp_chk(struct __jmp_buf_tag place[1], int value) __attribute__((noreturn));

/* glibc keeps it rotated, and mixed with the guard in the thread's control block. */
static uintptr_t saved_stack_pointer(const struct __jmp_buf_tag *place)
{
    enum { STACK_POINTER_SLOT = 6, ROTATION = 17 };
    uintptr_t guard, mangled = (uintptr_t)place->__jmpbuf[STACK_POINTER_SLOT];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (mangled >> ROTATION | mangled << (64 - ROTATION)) ^ guard;
}

#define LONGJMP_HOOK(name)                                     \
    EXPORT void name(struct __jmp_buf_tag place[1], int value) \
    {                                                          \
        call_events_longjmp(saved_stack_pointer(place));       \
        NEXT(name)(place, value);                              \
        __builtin_unreachable();                               \
    }

LONGJMP_HOOK(longjmp)
LONGJMP_HOOK(_longjmp)
LONGJMP_HOOK(siglongjmp)
LONGJMP_HOOK(__longjmp_chk)
