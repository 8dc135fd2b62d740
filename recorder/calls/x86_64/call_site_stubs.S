/* The stubs of call_site_stubs.h. */
#include "call_offsets.h"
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

/* As waits_pass_boundary, and then the ordinary stub. The slow path has no key to give at an entry. */
.macro  LIBRARY_STUB name, ordinary, sample
FUNCTION \name
        .cfi_startproc
        cmpq    $0, clock_kernel_reader(%rip)
        jne     1f
        SAVE    rax, rdx
        rdtsc
        shl     $32, %rdx
        or      %rdx, %rax
        mov     wait_times@gottpoff(%rip), %rdx
        cmp     %fs:ASM_WAIT_DUE(%rdx), %rax
        cmovae  %fs:ASM_WAIT_BOUNDARY(%rdx), %rax
        mov     %rax, %fs:ASM_WAIT_BOUNDARY(%rdx)
        RESTORE rdx, rax
        jb      \ordinary
1:      CALL_KEEPING_REGISTERS \sample, 0
        jmp     \ordinary
        END     \name
.endm

        LIBRARY_STUB call_stub_library_enter, call_stub_enter, open_ended_boundary_before
        LIBRARY_STUB call_stub_library_exit, call_stub_exit, open_ended_boundary_after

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
