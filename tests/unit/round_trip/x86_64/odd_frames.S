/* Functions with hand-written unwind rules. Each calls the function in %rdi, with `value` from %rsi. */
        .text

.macro  BEGIN name
        .globl  \name
        .type   \name, @function
\name:
        .cfi_startproc
        push    %rbx
        .cfi_def_cfa_offset 16
        .cfi_offset %rbx, -16
        push    %rbp
        .cfi_def_cfa_offset 24
        .cfi_offset %rbp, -24
        push    %rsi
        .cfi_def_cfa_offset 32
.endm

.macro  CALL_AND_END
        call    *%rdi
        pop     %rsi
        pop     %rbp
        pop     %rbx
        ret
        .cfi_endproc
.endm

        BEGIN   frame_with_value_in_frame_pointer
        mov     %rsi, %rbp
        CALL_AND_END

        BEGIN   frame_found_by_another_register
        mov     %rsp, %rbx
        .cfi_def_cfa_register %rbx
        CALL_AND_END

        BEGIN   frame_found_by_expression
        .cfi_escape 0x0f, 4, 0x77, 0, 0x23, 32 /* def_cfa_expression: breg7 0, plus_uconst 32 */
        CALL_AND_END

        BEGIN   frame_with_return_address_in_register
        mov     24(%rsp), %rbx
        .cfi_register %rip, %rbx
        CALL_AND_END

        BEGIN   wrong_frame_at_value_by_frame_pointer
        mov     %rsi, %rbp
        .cfi_def_cfa %rbp, 32
        CALL_AND_END

        BEGIN   wrong_frame_at_value_by_another_register
        mov     %rsi, %rbx
        .cfi_def_cfa %rbx, 32
        CALL_AND_END

        BEGIN   wrong_frame_that_reads_value
        .cfi_escape 0x0f, 4, 0x77, 0, 0x06, 0x06 /* def_cfa_expression: breg7 0, deref, deref */
        CALL_AND_END

        BEGIN   wrong_frame_that_returns_to_value
        .cfi_def_cfa_offset 8
        .cfi_same_value %rbx
        .cfi_same_value %rbp
        CALL_AND_END

        BEGIN   wrong_frame_of_no_size
        .cfi_def_cfa_offset 0
        CALL_AND_END

        BEGIN   wrong_frame_with_endless_expression
        .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff /* def_cfa_expression: skip -3 */
        CALL_AND_END

        .section .note.GNU-stack, "", @progbits
