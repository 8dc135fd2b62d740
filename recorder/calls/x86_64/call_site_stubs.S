/* The stubs of call_site_stubs.h. */
#include "first_tier.inc"
#include "stub_macros.inc"

        .text

/* Calls `function` with %rdi and the address `distance` above the stub's return address. */
.macro  CALL_KEEPING_REGISTERS function, distance
        SAVE_SCRATCH
        lea     8 + \distance(%rbp), %rsi
        call    \function
        RESTORE_SCRATCH
.endm

.macro  END name
        .cfi_endproc
        .size   \name, . - \name
.endm

/* As waits_pass_boundary, or else `sample`. A plain entry has just left its time in the buffer. */
.macro  BOUNDARY_STUB name, sample, follows_entry
FUNCTION \name
        .cfi_startproc
        cmpq    $0, clock_kernel_reader(%rip)
        jne     2f
        SAVE    rax, rdx
        .if     \follows_entry
        mov     buffer_of_thread@gottpoff(%rip), %rdx
        mov     %fs:(%rdx), %rdx
        mov     ASM_BUFFER_TICKS(%rdx), %rax
        cmpq    $0, ASM_BUFFER_PLAIN_STACK(%rdx)
        jne     1f
        .endif
        READ_CLOCK
1:      mov     wait_times@gottpoff(%rip), %rdx
        cmp     %fs:ASM_WAIT_DUE(%rdx), %rax
        cmovae  %fs:ASM_WAIT_BOUNDARY(%rdx), %rax
        mov     %rax, %fs:ASM_WAIT_BOUNDARY(%rdx)
        RESTORE rdx, rax
        jae     2f
        ret
2:      CALL_KEEPING_REGISTERS \sample, 0
        ret
        END     \name
.endm

        BOUNDARY_STUB call_stub_library_begins, open_ended_library_begins, follows_entry=1
        BOUNDARY_STUB call_stub_library_ends, open_ended_library_ends, follows_entry=0

FUNCTION call_stub_function_ends
        .cfi_startproc
        CALL_KEEPING_REGISTERS open_ended_library_begins, 0
        ret
        END     call_stub_function_ends

.macro  TARGET_STUB name, function
FUNCTION \name
        .cfi_startproc
        CALL_KEEPING_REGISTERS \function, 24
        ret
        END     \name
.endm

        TARGET_STUB call_stub_open_call, open_ended_call
        TARGET_STUB call_stub_tail_call, open_ended_tail_call
        TARGET_STUB call_stub_onward_tail_call, open_ended_onward_tail_call

/* `distance` is from the stub's own return address to the place of the one that is checked. */
.macro  CHECK_STUB name, distance
FUNCTION \name
        .cfi_startproc
        SAVE    rcx
        mov     open_ended_count@gottpoff(%rip), %rcx
        mov     %fs:(%rcx), %ecx
        jrcxz   1f
        .cfi_remember_state
        RESTORE rcx
        jmp     2f
        .cfi_restore_state
1:      RESTORE rcx
        ret
2:      CALL_KEEPING_REGISTERS open_ended_return, \distance
        ret
        END     \name
.endm

        CHECK_STUB call_stub_returned, 0
        CHECK_STUB call_stub_returning, 8

        .section .note.GNU-stack, "", @progbits
