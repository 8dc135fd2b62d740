#include "decoder/attach/patches.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cpu.h"
#include "decoder/base/compare.h"
#include "decoder/ptrace/signal_frames.h"
#include "decoder/ptrace/stopped_process.h"

enum { MOST_ITEMS = 1 << 26, LARGEST_GAP = 4096 /* between changes of code that are written together */ };

/* Neighbouring changes, and the bytes that they leave. */
struct stretch {
    uint64_t address;
    size_t size;
    uint8_t bytes[];
};

static bool read_list(GArray **list, pid_t tid, uint64_t address, uint32_t count, unsigned item_size)
{
    *list = g_array_set_size(g_array_new(false, false, item_size), MIN(count, MOST_ITEMS));
    return count <= MOST_ITEMS && proc_read(tid, address, (*list)->data, (size_t)count * item_size);
}

bool patches_read(struct patches *patches, const struct target *target, const struct attach_reply *reply)
{
    *patches = (struct patches){.moves_functions = reply->moves_functions};
    return read_list(&patches->changes, target->tid, reply->changes, reply->change_count,
                     sizeof(struct memory_change)) &&
           read_list(&patches->moves, target->tid, reply->moves, reply->move_count,
                     sizeof(struct thread_move));
}

void patches_clear(struct patches *patches)
{
    g_clear_pointer(&patches->changes, g_array_unref);
    g_clear_pointer(&patches->moves, g_array_unref);
}

/* Both a change and a move start with their address. */
static int compare_addresses(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return COMPARE(first, second);
}

static uint64_t moved(const struct patches *patches, uint64_t pc)
{
    unsigned index;
    return g_array_binary_search(patches->moves, &pc, compare_addresses, &index)
               ? g_array_index(patches->moves, struct thread_move, index).to
               : pc;
}

/* The kernel steps back over the instruction of a system call that it starts again. */
static uint64_t moved_in_call(const struct patches *patches, uint64_t pc)
{
    return moved(patches, pc - CPU_SYSTEM_CALL_SIZE) + CPU_SYSTEM_CALL_SIZE;
}

static bool sleeper_must_move(const void *patches, uint64_t pc)
{
    return moved_in_call(patches, pc) != pc;
}

static bool move_threads(const struct patches *patches, const struct stopped_process *process,
                         bool has_coroutines, struct error *error)
{
    pid_t tid = process_thread(process, 0)->tid;
    g_autoptr(GArray) frames = process_signal_frames(process);
    if (has_coroutines && !signal_frames_of_process(tid, frames))
        return error_set(error,
                         "signals interrupt the coroutines of process %d, and it has too much memory to find "
                         "them all; start it with `libtrace record`",
                         process->pid);
    for (unsigned i = 0; i < frames->len; i++) {
        const struct signal_frame *frame = &g_array_index(frames, struct signal_frame, i);
        uint64_t pc = moved(patches, frame->pc), present;
        /* A sleeper that has woken since may have used the place again. */
        if (pc != frame->pc && proc_read(tid, frame->slot, &present, sizeof present) && present == frame->pc)
            proc_write(tid, frame->slot, &pc, sizeof pc);
    }
    for (unsigned i = 0; i < process->threads->len; i++) {
        struct tracee *tracee = process_thread(process, i);
        uint64_t before = registers_pc(&tracee->registers);
        uint64_t pc =
            (registers_syscall_was_interrupted(&tracee->registers) ? moved_in_call : moved)(patches, before);
        registers_set_pc(&tracee->registers, pc);
        if (pc != before)
            registers_set(tracee->tid, &tracee->registers);
    }
    return true;
}

/* The kernel may be storing beside a word, for a thread that is asleep. */
static size_t count_neighbours(const struct memory_change *first, size_t most)
{
    size_t count = 1;
    while (count < most && !first->is_word && !first[count].is_word &&
           first[count].address - first[count - 1].address < LARGEST_GAP)
        count++;
    return count;
}

/* Adds a stretch if there is anything to write. False if code that is to be patched is not as it was. */
static bool draft_stretch(GPtrArray *stretches, int memory, const struct memory_change *first, size_t count,
                          bool are_wanted)
{
    size_t size = first[count - 1].address + MIN(first[count - 1].size, ATTACH_CHANGE_SIZE) - first->address;
    g_autofree struct stretch *stretch = g_malloc0(sizeof *stretch + size + ATTACH_CHANGE_SIZE);
    *stretch = (struct stretch){first->address, size};
    if (pread(memory, stretch->bytes, size, (off_t)first->address) != (ssize_t)size)
        return first->is_word || !are_wanted;
    bool has_changed = false;
    for (const struct memory_change *change = first; change < first + count; change++) {
        uint8_t *present = stretch->bytes + (change->address - first->address);
        size_t length = MIN(change->size, ATTACH_CHANGE_SIZE);
        if (memcmp(present, are_wanted ? change->original : change->changed, length) == 0) {
            memcpy(present, are_wanted ? change->changed : change->original, length);
            has_changed = true;
        } else if (are_wanted && !change->is_word && memcmp(present, change->changed, length) != 0) {
            return false;
        }
    }
    if (has_changed)
        g_ptr_array_add(stretches, g_steal_pointer(&stretch));
    return true;
}

static bool draft_stretches(GPtrArray *stretches, int memory, const GArray *changes, bool are_wanted)
{
    for (size_t done = 0, count; done < changes->len; done += count) {
        const struct memory_change *first = &g_array_index(changes, struct memory_change, done);
        count = count_neighbours(first, changes->len - done);
        if (!draft_stretch(stretches, memory, first, count, are_wanted))
            return false;
    }
    return true;
}

static bool write_stretches(const GPtrArray *stretches, int memory)
{
    for (unsigned i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = stretches->pdata[i];
        if (pwrite(memory, stretch->bytes, stretch->size, (off_t)stretch->address) != (ssize_t)stretch->size)
            return false;
    }
    return true;
}

static bool switch_held(const struct patches *patches, const struct stopped_process *process, bool are_wanted,
                        bool has_coroutines, struct error *error)
{
    int memory = proc_open_memory(process_thread(process, 0)->tid, error);
    if (memory < 0)
        return false;
    g_autoptr(GPtrArray) stretches = g_ptr_array_new_with_free_func(g_free);
    bool is_done =
        (draft_stretches(stretches, memory, patches->changes, are_wanted) ||
         error_set(error, "process %d has its code changed by another tool; end that one first",
                   process->pid)) &&
        move_threads(patches, process, has_coroutines, error) &&
        (write_stretches(stretches, memory) ||
         error_set(error, "the code of process %d cannot be written: %s", process->pid, g_strerror(errno)));
    close(memory);
    return is_done;
}

/* Another command may have gone on from where we left it. */
static bool is_in_phase(const struct target *target, enum attach_phase phase, struct error *error)
{
    struct attach_mailbox mailbox;
    return (target_read_mailbox(target, &mailbox) && mailbox.phase == phase) ||
           error_set(error, "process %d has ended, or another command is at work on it", target->pid);
}

bool patches_switch(struct patches *patches, struct target *target, bool are_wanted, struct error *error)
{
    if (!patches->changes->len)
        return true;
    g_array_sort(patches->changes, compare_addresses);
    g_array_sort(patches->moves, compare_addresses);
    if (patches->moves_functions && !target->has_moved_functions)
        target->has_coroutines = signal_frames_are_on_coroutines(target->tid);
    target->has_moved_functions |= patches->moves_functions;
    struct sleeper_fence fence = {.pid = target->pid, .must_stop = sleeper_must_move, .context = patches};
    struct stopped_process process;
    if (!process_hold(&process, &fence, error))
        return false;
    bool is_done = is_in_phase(target, are_wanted ? PHASE_DIVERTED : PHASE_WITHDRAWN, error) &&
                   switch_held(patches, &process, are_wanted, target->has_coroutines, error);
    int64_t pause = process_release(&process);
    target->longest_pause_us = MAX(target->longest_pause_us, pause);
    return is_done;
}
