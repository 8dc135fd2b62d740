/* The stubs of call_stubs.h. Entries and exits begin with the first tier of call_writer.h, in five registers:
 * from C it would have to save them all, and take twice the instructions. When that does not apply, a stub
 * saves the scratch registers for the second tier, and only for the third the vector registers too. */
#include "call_offsets.h"

/* x87, SSE, AVX and AVX-512, in XSAVE's standard layout. Nothing that we call touches any other state. */
#define VECTOR_COMPONENTS 0xe7
#define VECTOR_AREA_SIZE 2688
#define VECTOR_HEADER 512

/* Below the frame pointer. */
#define SAVED_RDI (-8)
#define SAVED_SIZE 80

        .text

.macro  FUNCTION name
        .p2align 5
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:
.endm

.macro  SAVE registers:vararg
        .irp    register, \registers
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
.endm

.macro  RESTORE registers:vararg
        .irp    register, \registers
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
.endm

/* Above what the first tier saves are the stub's return address and the caller's %rdi. */
#define PLACE(keeps_flags) (48 + 8 * keeps_flags)

/* Enters the buffer, in %rsi. Goes to 8 or 9 if that cannot be done. */
.macro  BEGIN_PLAINLY keeps_flags
        .cfi_startproc
        SAVE    rax, rcx, rdx, rsi
        .if     \keeps_flags
        lahf
        seto    %al
        SAVE    rax
        .endif
        testl   $ASM_RECORDED_CALLS, image_gate + ASM_GATE_KINDS(%rip)
        jz      9f
        mov     image_hidden_depth@gottpoff(%rip), %rax
        mov     buffer_of_thread@gottpoff(%rip), %rsi
        mov     %fs:(%rax), %eax
        mov     %fs:(%rsi), %rsi
        or      ASM_BUFFER_USER(%rsi), %rax
        jnz     9f
        mov     %rsp, ASM_BUFFER_USER(%rsi)
        mov     ASM_BUFFER_NEXT(%rsi), %rax
        cmp     ASM_BUFFER_LIMIT(%rsi), %rax
        ja      8f
        mov     ASM_BUFFER_CONTROL(%rsi), %rax
        mov     (%rax), %rax
        cmp     ASM_BUFFER_CONTROL_SEEN(%rsi), %rax
        jne     8f
.endm

/* Puts the buffer's stack of calls in %rcx, or goes to 8. */
.macro  FIND_STACK
        mov     ASM_BUFFER_PLAIN_STACK(%rsi), %rcx
        test    %rcx, %rcx
        jz      8f
.endm

/* Moves the block's time on and puts the tag in %eax. Goes to 8 if too much time has passed for a short one. */
.macro  TAKE_TIME tag
        rdtsc
        shl     $32, %rdx
        or      %rdx, %rax
        sub     ASM_BUFFER_TICKS(%rsi), %rax
        cmp     $ASM_CALL_SHORT_STEPS << ASM_CALL_STEP_SHIFT, %rax
        jae     8f
        and     $-(1 << ASM_CALL_STEP_SHIFT), %eax
        add     %rax, ASM_BUFFER_TICKS(%rsi)
        shr     $ASM_CALL_STEP_SHIFT, %eax
        add     $\tag, %eax
.endm

/* As buffer_publish, with the records' end in %rdx and their checksum in %edi. */
.macro  PUBLISH
        mov     %rdx, ASM_BUFFER_NEXT(%rsi)
        mov     %edi, ASM_BUFFER_CHECKSUM(%rsi)
        sub     ASM_BUFFER_RECORDS(%rsi), %rdx
        shl     $32, %rdi
        or      %rdx, %rdi
        mov     ASM_BUFFER_FILL(%rsi), %rdx
        mov     %rdi, (%rdx)
.endm

.macro  RESTORE_PLAINLY keeps_flags
        .if     \keeps_flags
        RESTORE rax
        add     $127, %al /* overflows if the flag was set */
        sahf
        .endif
        RESTORE rsi, rdx, rcx, rax
.endm

.macro  END_PLAINLY name, otherwise, keeps_flags
        movq    $0, ASM_BUFFER_USER(%rsi)
        .cfi_remember_state
        RESTORE_PLAINLY \keeps_flags
        ret
        .cfi_restore_state
8:      movq    $0, ASM_BUFFER_USER(%rsi)
9:      RESTORE_PLAINLY \keeps_flags
        jmp     \otherwise
        .cfi_endproc
        .size   \name, . - \name
.endm

FUNCTION call_stub_enter
        BEGIN_PLAINLY keeps_flags=0
        /* As function_id_known, in the first slot of the address's pair. */
        mov     %rdi, %rdx
        shr     $ASM_FUNCTION_INDEX_BITS, %rdx
        mov     %edi, %eax
        xor     %edx, %eax
        and     $(1 << ASM_FUNCTION_INDEX_BITS) - 1, %eax
        shl     $ASM_FUNCTION_ID_BITS, %rdx
        lea     function_id_slots(%rip), %rcx
        xor     (%rcx, %rax, 8), %rdx
        cmp     $ASM_CALL_TWO_BYTE_IDS, %rdx
        jae     8f
        FIND_STACK
        mov     ASM_STACK_LAST(%rcx), %rax
        mov     ASM_STACK_TOP(%rcx), %rcx
        cmp     %rax, %rcx
        jae     8f
        /* As call_is_just_below. */
        lea     PLACE(0)(%rsp), %rax
        mov     %rax, ASM_FRAME_SIZE + ASM_FRAME_STACK_POINTER(%rcx)
        not     %rax
        add     ASM_FRAME_STACK_POINTER(%rcx), %rax
        cmp     $ASM_CALL_NEAR_BYTES, %rax
        jae     8f
        /* As call_writer_fill_frame. */
        mov     %edx, ASM_FRAME_SIZE + ASM_FRAME_ID(%rcx)
        mov     %rdi, ASM_FRAME_SIZE + ASM_FRAME_FUNCTION(%rcx)
        mov     PLACE(0)(%rsp), %eax
        mov     %eax, ASM_FRAME_SIZE + ASM_FRAME_CALL_SITE(%rcx)
        movb    $ASM_SOURCE_REWRITTEN, ASM_FRAME_SIZE + ASM_FRAME_SOURCE(%rcx)
        movzbl  ASM_FRAME_ABOVE_JUMP(%rcx), %eax
        mov     %al, ASM_FRAME_SIZE + ASM_FRAME_ABOVE_JUMP(%rcx)
        /* As call_varint_of_two. */
        mov     %edx, %ecx
        and     $~0x7f, %edx
        lea     0x80(%rcx, %rdx), %ecx
        TAKE_TIME ASM_TAG_CALL_SHORT_ENTER
        mov     ASM_BUFFER_NEXT(%rsi), %rdx
        mov     %al, (%rdx)
        mov     %cx, 1(%rdx)
        add     $3, %rdx
        mov     ASM_BUFFER_CHECKSUM(%rsi), %edi
        crc32b  %al, %edi
        crc32w  %cx, %edi
        PUBLISH
        mov     ASM_BUFFER_PLAIN_STACK(%rsi), %rcx
        addq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
        END_PLAINLY call_stub_enter, enter_slowly, keeps_flags=0

.macro  EXIT_STUB name, keeps_flags
FUNCTION \name
        BEGIN_PLAINLY \keeps_flags
        FIND_STACK
        mov     ASM_STACK_TOP(%rcx), %rdx
        cmp     ASM_STACK_PLAIN(%rcx), %rdx
        jbe     8f
        lea     PLACE(\keeps_flags)(%rsp), %rax
        cmp     ASM_FRAME_STACK_POINTER(%rdx), %rax
        jne     8f
        TAKE_TIME ASM_TAG_CALL_SHORT_EXIT
        mov     ASM_BUFFER_NEXT(%rsi), %rdx
        mov     %al, (%rdx)
        inc     %rdx
        mov     ASM_BUFFER_CHECKSUM(%rsi), %edi
        crc32b  %al, %edi
        PUBLISH
        subq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
        END_PLAINLY \name, exit_slowly, \keeps_flags
.endm

        EXIT_STUB call_stub_exit, keeps_flags=0
        EXIT_STUB call_stub_exit_keeping_flags, keeps_flags=1

/* `place` is the distance from its frame pointer up to the stack pointer of the rewritten code. */
.macro  SLOW_STUB name, action, record, place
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
        mov     $\action, %edx
        call    call_writer_try_stub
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
