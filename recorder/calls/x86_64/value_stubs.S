/* The stubs of value_stubs.h. Each lays the registers out by their DWARF numbers, for value_writer.h. */
#include "call_offsets.h"
#include "stub_macros.inc"

#define SAVED(number) (8 * (number) - 208)(%rbp)
#define SAVED_FLAGS -8(%rbp)

/* Above the frame pointer are the stub's return address, and the caller's %rdi. */
#define CALLERS_RDI 16(%rbp)
#define CALLERS_STACK 24(%rbp)

        .text

.macro  VALUE_STUB name, record
FUNCTION \name
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        lea     SAVED(0), %rsp
        mov     %rcx, SAVED(2)
        lea     \record(%rip), %rcx
        jmp     save_and_record
        .cfi_endproc
        .size   \name, . - \name
.endm

        VALUE_STUB value_stub_arguments, value_writer_arguments
        VALUE_STUB value_stub_result, value_writer_result
        VALUE_STUB value_stub_arguments_with_strings, value_writer_arguments_with_strings
        VALUE_STUB value_stub_result_with_strings, value_writer_result_with_strings

FUNCTION save_and_record
        .cfi_startproc
        .cfi_def_cfa %rbp, 16
        .cfi_offset %rbp, -16
        mov     %rax, SAVED(0)
        lahf
        seto    %al
        mov     %rax, SAVED_FLAGS
        testl   $ASM_RECORDED_CALLS, recording_gate + ASM_GATE_KINDS(%rip)
        jz      1f
        mov     %rdx, SAVED(1)
        mov     %rsi, SAVED(4)
        mov     CALLERS_RDI, %rax
        mov     %rax, SAVED(5)
        lea     CALLERS_STACK, %rax
        mov     %rax, SAVED(7)
        .irp    number, 8, 9, 10, 11
        mov     %r\number, SAVED(\number)
        .endr
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movq    %xmm\number, SAVED(17 + \number)
        .endr
        mov     %rsp, %rsi
        call    call_with_vectors_saved
        .irp    number, 8, 9, 10, 11
        mov     SAVED(\number), %r\number
        .endr
        mov     SAVED(4), %rsi
        mov     SAVED(1), %rdx
1:      mov     SAVED(2), %rcx
        mov     SAVED_FLAGS, %rax
        add     $127, %al /* overflows if the flag was set */
        sahf
        mov     SAVED(0), %rax
        leave
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret
        .cfi_endproc
        .size   save_and_record, . - save_and_record

        .section .note.GNU-stack, "", @progbits
