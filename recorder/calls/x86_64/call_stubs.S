/* The stubs of call_stubs.h. Entries and exits begin with the first tier of call_writer.h, in six registers:
 * from C it would have to save them all, and take twice the instructions. When that does not apply, a stub
 * saves the scratch registers for the second tier, and only for the third the vector registers too. */
#include "stub_macros.inc"
#include "tiers.inc"

/* x87, SSE, AVX and AVX-512, in XSAVE's standard layout. Nothing that we call touches any other state. */
#define VECTOR_COMPONENTS 0xe7
#define VECTOR_AREA_SIZE 2688
#define VECTOR_HEADER 512

        .text

/* Above what the first tier saves are the stub's return address and the caller's %rdi. */
#define TO_CALLERS_STACK(keeps_flags) (56 + 8 * keeps_flags)

.macro  BEGIN_PLAINLY keeps_flags
        .cfi_startproc
        SAVE    rax, rcx, rdx, rsi, r11
        .if     \keeps_flags
        lahf
        seto    %al
        SAVE    rax
        .endif
        CLAIM_BUFFER ASM_RECORDED_CALLS
.endm

.macro  RESTORE_PLAINLY keeps_flags
        .if     \keeps_flags
        RESTORE rax
        add     $127, %al /* overflows if the flag was set */
        sahf
        .endif
        RESTORE r11, rsi, rdx, rcx, rax
.endm

.macro  RETURN_PLAINLY keeps_flags
        movq    $0, ASM_BUFFER_USER(%rsi)
        .cfi_remember_state
        RESTORE_PLAINLY \keeps_flags
        ret
        .cfi_restore_state
.endm

.macro  END_PLAINLY name, otherwise, keeps_flags
8:      movq    $0, ASM_BUFFER_USER(%rsi)
9:      RESTORE_PLAINLY \keeps_flags
        jmp     \otherwise
        .cfi_endproc
        .size   \name, . - \name
.endm

.macro  RECORD_ENTRY form
        \form\()FIND_PARENT
        /* Is it just below its parent? */
        lea     TO_CALLERS_STACK(0)(%rsp), %rax
        mov     %rax, ASM_FRAME_SIZE + ASM_FRAME_STACK_POINTER(%rcx)
        not     %rax
        add     ASM_FRAME_STACK_POINTER(%rcx), %rax
        cmp     $ASM_CALL_NEAR_BYTES, %rax
        jae     8f
        mov     TO_CALLERS_STACK(0)(%rsp), %eax
        mov     %eax, ASM_FRAME_SIZE + ASM_FRAME_CALL_SITE(%rcx)
        movb    $ASM_SOURCE_REWRITTEN, ASM_FRAME_SIZE + ASM_FRAME_SOURCE(%rcx)
        \form\()PUSH_CALL
        RETURN_PLAINLY keeps_flags=0
.endm

FUNCTION call_stub_enter
        BEGIN_PLAINLY keeps_flags=0
        RECORD_IN_ANY_FORM RECORD_ENTRY
        END_PLAINLY call_stub_enter, enter_slowly, keeps_flags=0

.macro  RECORD_EXIT keeps_flags, form
        \form\()FIND_INNERMOST
        lea     TO_CALLERS_STACK(\keeps_flags)(%rsp), %rax
        cmp     ASM_FRAME_STACK_POINTER(%rdx), %rax
        jne     8f
        \form\()POP_CALL
        RETURN_PLAINLY \keeps_flags
.endm

.macro  EXIT_STUB name, keeps_flags
FUNCTION \name
        BEGIN_PLAINLY \keeps_flags
        RECORD_IN_ANY_FORM RECORD_EXIT, \keeps_flags
        END_PLAINLY \name, exit_slowly, \keeps_flags
.endm

        EXIT_STUB call_stub_exit, keeps_flags=0
        EXIT_STUB call_stub_exit_keeping_flags, keeps_flags=1

/* `distance` is from its frame pointer up to the stack pointer of the rewritten code. */
.macro  SLOW_STUB name, action, record, distance
        .cfi_startproc
        SAVE_SCRATCH
        lea     \distance(%rbp), %rsi
        mov     $\action, %edx
        call    call_writer_try_stub
        test    %al, %al
        jz      2f
1:      .cfi_remember_state
        RESTORE_SCRATCH
        ret
        .cfi_restore_state
2:      mov     SAVED_RDI(%rbp), %rdi
        lea     \distance(%rbp), %rsi
        lea     \record(%rip), %rcx
        call    call_with_vectors_saved
        jmp     1b
        .cfi_endproc
        .size   \name, . - \name
.endm

enter_slowly:
        SLOW_STUB enter_slowly, ASM_CALL_ACTION_ENTER, call_events_record_entry, 24

exit_slowly:
        SLOW_STUB exit_slowly, ASM_CALL_ACTION_EXIT, call_events_record_exit, 24

FUNCTION call_stub_resume
        SLOW_STUB call_stub_resume, ASM_CALL_ACTION_EXCEPTION, call_events_record_resume, 16

/* Calls the function in %rcx, with the arguments in %rdi and %rsi. */
FUNCTION call_with_vectors_saved
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        sub     $VECTOR_AREA_SIZE, %rsp
        and     $-64, %rsp
        xor     %edx, %edx
        cmpb    $0, call_stubs_have_xsave(%rip)
        je      1f
        .irp    offset, 0, 8, 16, 24, 32, 40, 48, 56
        mov     %rdx, VECTOR_HEADER + \offset(%rsp)
        .endr
        mov     $VECTOR_COMPONENTS, %eax
        xsave64 (%rsp)
        call    *%rcx
        xor     %edx, %edx
        mov     $VECTOR_COMPONENTS, %eax
        xrstor64 (%rsp)
        jmp     2f
1:      fxsave64 (%rsp)
        call    *%rcx
        fxrstor64 (%rsp)
2:      leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   call_with_vectors_saved, . - call_with_vectors_saved

        .section .note.GNU-stack, "", @progbits
