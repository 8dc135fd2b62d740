/* The vector registers, and the signal frame that holds them with the rest. */
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include <asm/ptrace.h>

#include "decoder/ptrace/registers.h"

enum {
    /* Register sets that older headers lack. */
    SET_OF_STREAMING_MODE = 0x40b,
    SET_OF_MATRIX = 0x40c,
    SET_OF_SHADOW_STACK = 0x410,

    LARGEST_SET = 9 << 10,
    LONGEST_VECTOR_IN_FRAME = 64, /* no processor has longer ones */
    FRAME_ALIGNMENT = 16,
    VECTOR_COUNT = 32
};

/* Always with SVE's header first. Without SVE its `vl` is 0. */
GBytes *registers_get_vectors(pid_t tid)
{
    g_autofree struct user_sve_header *header = g_malloc0(LARGEST_SET);
    if (ptrace(PTRACE_GETREGSET, tid, NT_ARM_SVE, &(struct iovec){header, LARGEST_SET}) == 0)
        return g_bytes_new(header, MIN(header->size, LARGEST_SET));
    struct iovec plain = {header + 1, sizeof(struct user_fpsimd_state)};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG, &plain) == 0
               ? g_bytes_new(header, sizeof *header + plain.iov_len)
               : NULL;
}

bool registers_set_vectors(pid_t tid, GBytes *vectors)
{
    size_t size;
    struct user_sve_header *header = (void *)g_bytes_get_data(vectors, &size);
    if (header->vl)
        return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SVE, &(struct iovec){header, size}) == 0;
    return ptrace(PTRACE_SETREGSET, tid, NT_PRFPREG, &(struct iovec){header + 1, size - sizeof *header}) == 0;
}

static bool has_long_vectors(const struct user_sve_header *header)
{
    return (header->flags & SVE_PT_REGS_MASK) == SVE_PT_REGS_SVE;
}

bool registers_fit_signal_frame(pid_t tid, GBytes *vectors)
{
    const struct user_sve_header *own = g_bytes_get_data(vectors, NULL);
    struct user_sve_header streaming = {0}, matrix = {0};
    uint64_t shadow_stack_features = 0;
    ptrace(PTRACE_GETREGSET, tid, SET_OF_STREAMING_MODE, &(struct iovec){&streaming, sizeof streaming});
    ptrace(PTRACE_GETREGSET, tid, SET_OF_MATRIX, &(struct iovec){&matrix, sizeof matrix});
    ptrace(PTRACE_GETREGSET, tid, SET_OF_SHADOW_STACK,
           &(struct iovec){&shadow_stack_features, sizeof shadow_stack_features});
    return own->size != sizeof *own && !has_long_vectors(&streaming) && matrix.size <= sizeof matrix &&
           !(shadow_stack_features & 1) && !(has_long_vectors(own) && own->vl > LONGEST_VECTOR_IN_FRAME);
}

/* `plain` is followed by room for SVE's record. */
static void store_vectors(struct fpsimd_context *plain, const struct user_sve_header *header)
{
    const char *set = (const char *)header;
    if (!has_long_vectors(header)) {
        struct user_fpsimd_state state;
        memcpy(&state, set + SVE_PT_FPSIMD_OFFSET, sizeof state);
        memcpy(plain->vregs, state.vregs, sizeof state.vregs);
        plain->fpsr = state.fpsr;
        plain->fpcr = state.fpcr;
        return;
    }
    unsigned quadwords = sve_vq_from_vl(header->vl);
    for (unsigned i = 0; i < VECTOR_COUNT; i++)
        memcpy(&plain->vregs[i], set + SVE_PT_SVE_ZREG_OFFSET(quadwords, i), sizeof *plain->vregs);
    memcpy(&plain->fpsr, set + SVE_PT_SVE_FPSR_OFFSET(quadwords), sizeof plain->fpsr);
    memcpy(&plain->fpcr, set + SVE_PT_SVE_FPCR_OFFSET(quadwords), sizeof plain->fpcr);
    struct sve_context *record = (struct sve_context *)(plain + 1);
    record->head.magic = SVE_MAGIC;
    record->head.size = (SVE_SIG_CONTEXT_SIZE(quadwords) + FRAME_ALIGNMENT - 1) & -(size_t)FRAME_ALIGNMENT;
    record->vl = header->vl;
    memcpy((char *)record + SVE_SIG_REGS_OFFSET, set + SVE_PT_SVE_OFFSET, SVE_SIG_REGS_SIZE(quadwords));
}

GBytes *registers_signal_frame(const struct thread_registers *registers, GBytes *vectors,
                               uint64_t signal_mask, uint64_t sigreturn, uint64_t *address)
{
    (void)sigreturn; /* the link register has it */
    struct frame {
        siginfo_t unused;
        ucontext_t context;
    } *frame = g_new0(struct frame, 1);
    frame->context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE; /* invalid, so the thread keeps its own */
    memcpy(&frame->context.uc_sigmask, &signal_mask, sizeof signal_mask);
    mcontext_t *machine = &frame->context.uc_mcontext;
    memcpy(machine->regs, registers->general.regs, sizeof machine->regs);
    machine->sp = registers->general.sp;
    machine->pc = registers->general.pc;
    machine->pstate = registers->general.pstate;
    struct fpsimd_context *plain = (struct fpsimd_context *)machine->__reserved;
    plain->head = (struct _aarch64_ctx){FPSIMD_MAGIC, sizeof *plain};
    if (vectors)
        store_vectors(plain, g_bytes_get_data(vectors, NULL));
    *address = (*address - sizeof *frame) & -(uint64_t)FRAME_ALIGNMENT;
    return g_bytes_new_take(frame, sizeof *frame);
}
