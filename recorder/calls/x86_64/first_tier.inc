/* The first tier of call_writer.h, as assembler macros that use %rax, %rcx, %rdx, %rsi, %rdi and %r11. Where it
 * does not apply they go to label 8, which must leave the buffer, or to 9; %rdi is unchanged then. */
#include "call_offsets.h"

/* The first half of buffer_enter_at_once, into %rsi. */
.macro  CLAIM_BUFFER kinds
        testl   $\kinds, recording_gate + ASM_GATE_KINDS(%rip)
        jz      9f
        mov     recording_hidden_depth@gottpoff(%rip), %rax
        mov     buffer_of_thread@gottpoff(%rip), %rsi
        mov     %fs:(%rax), %eax
        mov     %fs:(%rsi), %rsi
        or      ASM_BUFFER_USER(%rsi), %rax
        jnz     9f
        cmpxchg %rsp, ASM_BUFFER_USER(%rsi) /* as buffer_claim */
        jnz     9f
.endm

/* A block that this tier may write began while recording, so it is enough that `control` has not changed. */
.macro  REQUIRE_SAME_CONTROL
        mov     ASM_BUFFER_CONTROL(%rsi), %rax
        mov     (%rax), %rax
        cmp     ASM_BUFFER_CONTROL_SEEN(%rsi), %rax
        jne     8f
.endm

.macro  REQUIRE_ROOM
        mov     ASM_BUFFER_NEXT(%rsi), %rax
        cmp     ASM_BUFFER_LIMIT(%rsi), %rax
        ja      8f
        REQUIRE_SAME_CONTROL
.endm

.macro  READ_CLOCK
        rdtsc
        shl     $32, %rdx
        or      %rdx, %rax
.endm

/* The processor does little else while it reads the clock. So that comes first, and the lookups can then run
 * side by side with the encoding. */
.macro  BEGIN_EVENT
        rdtsc
        shl     $32, %rdx
        lea     (%rax, %rdx), %r11
        REQUIRE_ROOM
.endm

/* Moves the block's time on and puts the tag in %eax. Goes to 8 if too much time has passed for a short one. */
.macro  TAKE_TIME tag
        mov     %r11, %rax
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

/* As function_id_known for %rdi, in the first slot of its pair, which is at (%rcx, %rax, 8). Puts the id in %rdx,
 * or a larger number if the slot is another's. */
.macro  LOOK_UP_FUNCTION
        mov     %rdi, %rdx
        shr     $ASM_FUNCTION_INDEX_BITS, %rdx
        mov     %edi, %eax
        xor     %edx, %eax
        and     $(1 << ASM_FUNCTION_INDEX_BITS) - 1, %eax
        shl     $ASM_FUNCTION_ID_BITS, %rdx
        lea     function_id_slots(%rip), %rcx
        xor     (%rcx, %rax, 8), %rdx
.endm

/* For the function in %rdi: puts its id in %edx, and in %rcx the innermost call, which has room after it. */
.macro  FIND_PARENT
        BEGIN_EVENT
        LOOK_UP_FUNCTION
        cmp     $ASM_CALL_TWO_BYTE_IDS, %rdx
        jae     8f
        mov     ASM_BUFFER_PLAIN_STACK(%rsi), %rcx
        mov     ASM_STACK_LAST(%rcx), %rax
        mov     ASM_STACK_TOP(%rcx), %rcx
        cmp     %rax, %rcx
        jae     8f
.endm

/* After FIND_PARENT, and with the rest of the new frame's point filled in: records the entry. */
.macro  WRITE_ENTRY
        mov     %rdx, ASM_FRAME_SIZE + ASM_FRAME_ID(%rcx) /* and no traits */
        mov     %rdi, ASM_FRAME_SIZE + ASM_FRAME_FUNCTION(%rcx)
        movzbl  ASM_FRAME_ABOVE_JUMP(%rcx), %eax
        mov     %al, ASM_FRAME_SIZE + ASM_FRAME_ABOVE_JUMP(%rcx)
        /* Always a varint of two bytes: a fixed length saves more than a byte does. */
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
.endm

.macro  PUSH_CALL
        WRITE_ENTRY
        mov     ASM_BUFFER_PLAIN_STACK(%rsi), %rcx
        addq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
.endm

/* Puts in %rdx the innermost call, which is listed and counted. */
.macro  FIND_INNERMOST
        BEGIN_EVENT
        mov     ASM_BUFFER_PLAIN_STACK(%rsi), %rcx
        mov     ASM_STACK_TOP(%rcx), %rdx
        cmp     ASM_STACK_PLAIN(%rcx), %rdx
        jbe     8f
.endm

/* After FIND_INNERMOST: records its return. */
.macro  WRITE_EXIT
        TAKE_TIME ASM_TAG_CALL_SHORT_EXIT
        mov     ASM_BUFFER_NEXT(%rsi), %rdx
        mov     %al, (%rdx)
        inc     %rdx
        mov     ASM_BUFFER_CHECKSUM(%rsi), %edi
        crc32b  %al, %edi
        PUBLISH
.endm

.macro  POP_CALL
        WRITE_EXIT
        subq    $ASM_FRAME_SIZE, ASM_STACK_TOP(%rcx)
.endm
