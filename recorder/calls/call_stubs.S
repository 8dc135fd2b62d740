/* The stubs of call_stubs.h. Each saves the scratch registers and the flags and tries call_writer.c, which
 * uses no others. Only when that fails does it save the vector registers too, and call call_events.c. */

/* x87, SSE, AVX and AVX-512, in XSAVE's standard layout. Nothing that we call touches any other state. */
#define VECTOR_COMPONENTS 0xe7
#define VECTOR_AREA_SIZE 2688
#define VECTOR_HEADER 512

/* Below the frame pointer. */
#define SAVED_RDI (-8)
#define SAVED_SIZE 80

        .text

/* `place` is the distance from the stub's frame pointer up to the stack pointer of the rewritten code. */
.macro  STUB name, try, record, place
        .p2align 5
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        push    %rdi
        push    %rsi
        push    %rdx
        push    %rcx
        push    %r8
        push    %r9
        push    %r10
        push    %r11
        push    %rax
        lahf
        seto    %al
        push    %rax
        and     $-16, %rsp
        lea     \place(%rbp), %rsi
        call    \try
        test    %al, %al
        jz      2f
1:      lea     -SAVED_SIZE(%rbp), %rsp
        pop     %rax
        add     $127, %al /* overflows if the flag was set */
        sahf
        pop     %rax
        pop     %r11
        pop     %r10
        pop     %r9
        pop     %r8
        pop     %rcx
        pop     %rdx
        pop     %rsi
        pop     %rdi
        .cfi_remember_state
        pop     %rbp
        .cfi_def_cfa %rsp, 8
        .cfi_restore %rbp
        ret
        .cfi_restore_state
2:      mov     SAVED_RDI(%rbp), %rdi
        lea     \place(%rbp), %rsi
        lea     \record(%rip), %rcx
        call    call_with_vectors_saved
        jmp     1b
        .cfi_endproc
        .size   \name, . - \name
.endm

        STUB    call_stub_enter, call_writer_try_entry, call_events_record_entry, 24
        STUB    call_stub_exit, call_writer_try_exit, call_events_record_exit, 24
        STUB    call_stub_resume, call_writer_try_resume, call_events_record_resume, 16

/* Calls the function in %rcx, with the arguments in %rdi and %rsi. */
        .globl  call_with_vectors_saved
        .hidden call_with_vectors_saved
        .type   call_with_vectors_saved, @function
call_with_vectors_saved:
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
