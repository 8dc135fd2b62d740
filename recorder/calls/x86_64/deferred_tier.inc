/* The first tier under LIBTRACE_MIN_TIME: the usual cases of call_deferral.c. Each macro stands for the one in
 * first_tier.inc whose name it ends in, with the same registers and labels. */

/* Goes to `label` if the buffer is armed, with its deferral in %rcx for the first of the macros below. */
.macro  IF_DEFERRING label
        mov     ASM_BUFFER_PLAIN_DEFERRAL(%rsi), %rcx
        test    %rcx, %rcx
        jnz     \label
.endm

/* As kernel_tick in call_deferral.c. */
.macro  REQUIRE_SAME_KERNEL_TICK
        mov     ASM_DEFERRAL_TICK_STAMP(%rcx), %rax
        mov     (%rax), %rax
        cmp     ASM_DEFERRAL_TICK_SEEN(%rcx), %rax
        jne     8f
.endm

/* %edx has the function's traits too. */
.macro  DEFERRED_FIND_PARENT
        REQUIRE_SAME_CONTROL
        mov     untimed_gate@gottpoff(%rip), %rax
        decl    %fs:ASM_UNTIL_GLANCE(%rax)
        js      8f
        REQUIRE_SAME_KERNEL_TICK
        LOOK_UP_FUNCTION
        cmp     $1 << ASM_FUNCTION_ID_BITS, %rdx
        jb      .Lknown\@
        xor     (%rcx, %rax, 8), %rdx
        xor     (8 << ASM_FUNCTION_INDEX_BITS)(%rcx, %rax, 8), %rdx
        cmp     $1 << ASM_FUNCTION_ID_BITS, %rdx
        jae     8f
.Lknown\@:
        mov     ASM_BUFFER_PLAIN_DEFERRAL(%rsi), %rcx
        mov     %edx, %eax
        and     $ASM_FUNCTION_FRAME_MASK | ASM_FUNCTION_LEFT_OUT, %eax
        cmp     ASM_DEFERRAL_COUNTER_COUNT(%rcx), %eax
        jae     8f
        mov     ASM_DEFERRAL_LAST(%rcx), %rax
        mov     ASM_DEFERRAL_STACK(%rcx), %rcx
        mov     ASM_STACK_TOP(%rcx), %rcx
        cmp     %rax, %rcx
        jae     8f
.endm

.macro  DEFERRED_PUSH_CALL
        movzbl  ASM_FRAME_ABOVE_JUMP(%rcx), %eax
        add     $ASM_FRAME_SIZE, %rcx
        mov     %eax, ASM_FRAME_ABOVE_JUMP(%rcx) /* and nothing is held or joined */
        mov     %rdi, ASM_FRAME_FUNCTION(%rcx)
        mov     %edx, ASM_FRAME_TRAITS(%rcx)
        mov     %edx, %edi
        and     $ASM_FUNCTION_FRAME_MASK, %edi
        mov     %edi, ASM_FRAME_ID(%rcx)
        xor     %eax, %eax
        test    $ASM_FUNCTION_UNTIMED, %edx
        jnz     .Lstamped\@
        READ_CLOCK
.Lstamped\@:
        mov     %rax, ASM_FRAME_TICKS(%rcx)
        mov     ASM_FRAME_STACK_POINTER(%rcx), %edx
        shl     $32, %rdx
        or      %rdx, %rdi
        mov     ASM_BUFFER_PLAIN_DEFERRAL(%rsi), %rdx
        shr     $2, %rcx
        add     ASM_DEFERRAL_OPEN_BIAS(%rdx), %rcx
        mov     %rax, ASM_UNWRITTEN_TICKS(%rcx)
        mov     %rdi, ASM_UNWRITTEN_FUNCTION(%rcx) /* and its stack pointer */
        mov     ASM_DEFERRAL_STACK(%rdx), %rdx
        addq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rdx)
.endm

/* The innermost call must be deferred. It was entered under the block's `control`, and is counted under that. */
.macro  DEFERRED_FIND_INNERMOST
        REQUIRE_SAME_KERNEL_TICK
        mov     ASM_DEFERRAL_STACK(%rcx), %rdx
        mov     ASM_STACK_TOP(%rdx), %rdx
        cmp     ASM_DEFERRAL_WRITTEN(%rcx), %rdx
        jbe     8f
.endm

.macro  DEFERRED_POP_CALL
        cmpq    $0, ASM_FRAME_TICKS(%rdx)
        je      .Luntimed\@
        READ_CLOCK
        mov     ASM_DEFERRAL_STACK(%rcx), %rdx
        mov     ASM_STACK_TOP(%rdx), %rdx
        sub     ASM_FRAME_TICKS(%rdx), %rax
        cmp     ASM_DEFERRAL_MIN_TICKS(%rcx), %rax
        jae     8f
        /* Does it end a batch? */
        mov     ASM_FRAME_ID(%rdx), %eax
        shl     $3, %eax
        add     ASM_DEFERRAL_COUNTERS(%rcx), %rax
        mov     (%rax), %eax
        inc     %eax
        test    $ASM_DEFERRAL_BATCH - 1, %eax
        jz      8f
.Luntimed\@:
        mov     ASM_FRAME_ID(%rdx), %edi
        shr     $2, %rdx
        add     ASM_DEFERRAL_OPEN_BIAS(%rcx), %rdx
        movq    $0, ASM_UNWRITTEN_FUNCTION(%rdx)
        mov     ASM_DEFERRAL_COUNTERS(%rcx), %rax
        incq    (%rax, %rdi, 8)
        mov     ASM_DEFERRAL_STACK(%rcx), %rcx
        subq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
.endm
