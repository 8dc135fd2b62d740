/* The first tier under a ring: first_tier.inc with the usual cases of call_summary.c. Each macro stands for
 * the one there whose name it ends in, with the same registers and labels. */

/* Goes to `label` if the first tier may be taken in this form. */
.macro  IF_TALLYING label
        cmpq    $0, ASM_BUFFER_PLAIN_TALLY(%rsi)
        jne     \label
.endm

.macro  FIND_TALLIED_STACK
        mov     ASM_BUFFER_PLAIN_TALLY(%rsi), %rcx
        mov     ASM_TALLY_STACK(%rcx), %rcx
.endm

/* Only a call after `plain` knows its sums. */
.macro  FIND_TALLIED_TOP
        FIND_TALLIED_STACK
        mov     ASM_STACK_TOP(%rcx), %rdx
        cmp     ASM_STACK_PLAIN(%rcx), %rdx
        jbe     8f
.endm

.macro  TALLIED_FIND_PARENT
        BEGIN_EVENT
        FIND_TALLIED_TOP
        cmp     ASM_STACK_LAST(%rcx), %rdx
        jae     8f
        LOOK_UP_FUNCTION
        cmp     $ASM_CALL_TWO_BYTE_IDS, %rdx
        jae     8f
        mov     ASM_BUFFER_PLAIN_TALLY(%rsi), %rcx
        mov     %edx, %eax
        and     $ASM_CALL_TALLY_HINTS - 1, %eax
        movzwl  ASM_TALLY_HINTS(%rcx, %rax, 2), %eax
        imul    $ASM_TOTALS_ENTRY_SIZE, %eax
        add     ASM_TALLY_ENTRIES(%rcx), %rax
        cmp     ASM_TOTALS_KEY(%rax), %rdx
        jne     8f
        add     $ASM_TOTALS_SUMS, %rax
        mov     ASM_TALLY_STACK(%rcx), %rcx
        mov     ASM_STACK_TOP(%rcx), %rcx
        mov     %rax, ASM_FRAME_SIZE + ASM_FRAME_SUMS(%rcx)
.endm

/* With the stack in %rcx: adds the time since its previous record to the innermost call's own. Leaves that
 * call in %rdx, and the time in %rax. */
.macro  TAKE_SELF_TICKS
        mov     ASM_BUFFER_TICKS(%rsi), %rax
        mov     ASM_STACK_TOP(%rcx), %rdx
        mov     ASM_FRAME_SUMS(%rdx), %rdi
        sub     ASM_STACK_SUMMARY_TICKS(%rcx), %rax
        add     %rax, 8 * ASM_SUM_SELF_TICKS(%rdi)
        mov     ASM_BUFFER_TICKS(%rsi), %rax
        mov     %rax, ASM_STACK_SUMMARY_TICKS(%rcx)
.endm

.macro  TALLIED_PUSH_CALL
        WRITE_ENTRY
        FIND_TALLIED_STACK
        TAKE_SELF_TICKS
        add     $ASM_FRAME_SIZE, %rdx
        mov     %rax, ASM_FRAME_TICKS(%rdx)
        mov     ASM_FRAME_SUMS(%rdx), %rdi
        incq    8 * ASM_SUM_CALLS(%rdi)
        cmpq    $0, 8 * ASM_SUM_OPEN(%rdi)
        sete    ASM_FRAME_IS_OUTERMOST(%rdx)
        jne     .Lrecursive\@
        incq    8 * ASM_SUM_OPEN(%rdi)
        sub     %rax, 8 * ASM_SUM_TOTAL_TICKS(%rdi)
.Lrecursive\@:
        mov     %rdx, ASM_STACK_TOP(%rcx)
.endm

.macro  TALLIED_FIND_INNERMOST
        BEGIN_EVENT
        FIND_TALLIED_TOP
        testl   $ASM_FUNCTION_WATCHED, ASM_FRAME_TRAITS(%rdx)
        jnz     8f
.endm

.macro  TALLIED_POP_CALL
        WRITE_EXIT
        TAKE_SELF_TICKS
        incq    8 * ASM_SUM_RETURNS(%rdi)
        cmpb    $0, ASM_FRAME_IS_OUTERMOST(%rdx)
        je      .Lrecursive\@
        decq    8 * ASM_SUM_OPEN(%rdi)
        add     %rax, 8 * ASM_SUM_TOTAL_TICKS(%rdi)
.Lrecursive\@:
        sub     ASM_FRAME_TICKS(%rdx), %rax
        cmp     8 * ASM_MAX_TICKS(%rdi), %rax
        jle     .Lshorter\@
        mov     %rax, 8 * ASM_MAX_TICKS(%rdi)
.Lshorter\@:
        subq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
.endm
