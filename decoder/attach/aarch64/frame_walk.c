/* libdw's own access to a process will not do here. Older versions leave return addresses signed, and the
 * vDSO has no rules for sigreturn, so libdw would skip the code that a signal interrupted. */
#include "decoder/attach/frame_walk.h"

#include <elfutils/version.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "decoder/ptrace/proc_files.h"
#include "decoder/ptrace/registers.h"

enum { STACK_REGISTER = 31 };

/* The frames from one interrupted place up to the next signal. */
struct stretch {
    const struct frame_walk *walk;
    pid_t tid;
    uint64_t signature_bits;
    struct user_regs_struct start;
    bool is_first, ends_at_signal;
    uint64_t signal_frame; /* 0 if it is not known */
};

/* libdw gives its callbacks only what they were attached with. */
static _Thread_local struct stretch *current;

static pid_t list_no_thread(Dwfl *dwfl, void *context, void **thread)
{
    (void)dwfl, (void)context, (void)thread;
    return 0;
}

static bool accept_thread(Dwfl *dwfl, pid_t tid, void *context, void **thread)
{
    (void)dwfl, (void)tid, (void)context, (void)thread;
    return true;
}

/* Only addresses matter to a walk, so any word may lose a signature. */
static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    (void)dwfl, (void)context;
    if (!proc_read(current->tid, address, word, sizeof *word))
        return false;
    *word &= ~current->signature_bits;
    return true;
}

static bool give_registers(Dwfl_Thread *thread, void *context)
{
    (void)context;
    Dwarf_Word words[STACK_REGISTER + 1];
    memcpy(words, current->start.regs, sizeof current->start.regs);
    words[LINK_REGISTER] &= ~current->signature_bits;
    words[STACK_REGISTER] = current->start.sp;
    dwfl_thread_state_register_pc(thread, current->start.pc);
    return dwfl_thread_state_registers(thread, 0, G_N_ELEMENTS(words), words);
}

bool frame_walk_attach(Dwfl *dwfl, pid_t pid)
{
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = list_no_thread,
                                                    .get_thread = accept_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = give_registers};
    return dwfl_attach_state(dwfl, NULL, pid, &callbacks, NULL);
}

static bool is_sigreturn(pid_t tid, uint64_t pc)
{
    uint64_t code;
    return proc_read(tid, pc, &code, sizeof code) && memcmp(&code, sigreturn_code.bytes, sizeof code) == 0;
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct stretch *stretch = context;
    Dwarf_Addr pc;
    if (!dwfl_frame_pc(frame, &pc, NULL))
        return DWARF_CB_ABORT;
    if (stretch->is_first && is_sigreturn(stretch->tid, pc - INSTRUCTION_SIZE))
        pc -= INSTRUCTION_SIZE;
    if (!stretch->walk->take(stretch->walk->context, pc, stretch->is_first))
        return DWARF_CB_ABORT;
    stretch->is_first = false;
    stretch->ends_at_signal = is_sigreturn(stretch->tid, pc);
    if (!stretch->ends_at_signal)
        return DWARF_CB_OK;
#if _ELFUTILS_PREREQ(0, 188)
    dwfl_frame_reg(frame, STACK_REGISTER, &stretch->signal_frame);
#endif
    return DWARF_CB_ABORT;
}

bool frame_walk_run(struct frame_walk *walk, Dwfl *dwfl, pid_t tid)
{
    struct thread_registers registers;
    if (!registers_get(tid, &registers))
        return false;
    struct {
        uint64_t of_data, of_code;
    } masks = {0};
    ptrace(PTRACE_GETREGSET, tid, NT_ARM_PAC_MASK, &(struct iovec){&masks, sizeof masks});
    /* A context holds the registers in the order that ptrace has. */
    for (uint64_t offset = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);;) {
        struct stretch stretch = {walk, tid, masks.of_code, registers.general, .is_first = true};
        current = &stretch;
        dwfl_getthread_frames(dwfl, tid, take_frame, &stretch);
        current = NULL;
        if (!stretch.ends_at_signal)
            return true;
        if (!proc_read(tid, stretch.signal_frame + offset, &registers.general, sizeof registers.general))
            return false;
    }
}
