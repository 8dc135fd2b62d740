/* The hooks that -finstrument-functions calls at each entry and exit, with the function in %rdi and its return
 * address in %rsi. Both keep that address in %r8, and their caller's stack pointer in %r9. */
#include "tiers.inc"

        .text

.macro  BEGIN_HOOK name
        .p2align 6
        .globl  \name
        .type   \name, @function
\name:
        .cfi_startproc
        endbr64
        mov     %rsi, %r8
        lea     8(%rsp), %r9
        CLAIM_BUFFER ASM_RECORDED_ANY_CALLS
.endm

.macro  LEAVE_HOOK
        movq    $0, ASM_BUFFER_USER(%rsi)
        ret
.endm

.macro  END_HOOK name, action
8:      movq    $0, ASM_BUFFER_USER(%rsi)
9:      mov     %r8, %rsi
        mov     %r9, %rdx
        mov     %rbp, %rcx
        mov     $\action, %r8d
        jmp     call_events_record_instrumented
        .cfi_endproc
        .size   \name, . - \name
.endm

.macro  RECORD_ENTRY form
        \form\()FIND_PARENT
        mov     (%rsp), %r10d
        cmpb    $ASM_SOURCE_REWRITTEN, ASM_FRAME_SOURCE(%rcx)
        je      8f
        /* Is it just below its parent? */
        mov     ASM_FRAME_STACK_POINTER(%rcx), %rax
        sub     %r9, %rax
        jz      2f
        cmp     $ASM_CALL_NEAR_BYTES, %rax
        ja      8f
1:      mov     %r9, ASM_FRAME_SIZE + ASM_FRAME_STACK_POINTER(%rcx)
        mov     %r8d, ASM_FRAME_SIZE + ASM_FRAME_CALL_SITE(%rcx)
        mov     %r10d, ASM_FRAME_SIZE + ASM_FRAME_HOOK_SITE(%rcx)
        mov     %ebp, ASM_FRAME_SIZE + ASM_FRAME_FRAME_POINTER(%rcx)
        movb    $ASM_SOURCE_INSTRUMENTED, ASM_FRAME_SIZE + ASM_FRAME_SOURCE(%rcx)
        \form\()PUSH_CALL
        LEAVE_HOOK
        /* As may_hold_inlined in call_stack.c, of each open call that has this stack pointer. */
2:      mov     %rcx, %rax
3:      cmpb    $ASM_SOURCE_INSTRUMENTED, ASM_FRAME_SOURCE(%rax)
        jne     8f
        cmp     ASM_FRAME_CALL_SITE(%rax), %r8d
        jne     8f
        cmp     ASM_FRAME_HOOK_SITE(%rax), %r10d
        je      8f
        sub     $ASM_FRAME_SIZE, %rax
        cmp     ASM_FRAME_STACK_POINTER(%rax), %r9
        je      3b
        jmp     1b
.endm

.macro  RECORD_EXIT form
        \form\()FIND_INNERMOST
        cmp     ASM_FRAME_FUNCTION(%rdx), %rdi
        jne     8f
        cmpb    $ASM_SOURCE_INSTRUMENTED, ASM_FRAME_SOURCE(%rdx)
        jne     8f
        cmp     (%rsp), %r8d
        je      2f
        cmp     ASM_FRAME_STACK_POINTER(%rdx), %r9
        jne     8f
1:      \form\()POP_CALL
        LEAVE_HOOK
        /* The hook was jumped to, so the innermost call's frame is gone, and its parent's must not be. */
2:      cmp     ASM_FRAME_CALL_SITE(%rdx), %r8d
        jne     8f
        lea     -1(%r9), %rax
        sub     ASM_FRAME_STACK_POINTER(%rdx), %rax
        cmp     $ASM_CALL_NEAR_BYTES, %rax
        jae     8f
        cmp     ASM_FRAME_STACK_POINTER - ASM_FRAME_SIZE(%rdx), %r9
        jbe     1b
        jmp     8f
.endm

        BEGIN_HOOK __cyg_profile_func_enter
        RECORD_IN_ANY_FORM RECORD_ENTRY
        END_HOOK __cyg_profile_func_enter, ASM_CALL_ACTION_ENTER

        BEGIN_HOOK __cyg_profile_func_exit
        RECORD_IN_ANY_FORM RECORD_EXIT
        END_HOOK __cyg_profile_func_exit, ASM_CALL_ACTION_EXIT

        .section .note.GNU-stack, "", @progbits
