#include "decoder/ptrace/signal_frames.h"

#include <string.h>

#include "decoder/ptrace/memory_search.h"
#include "recorder/base/word_search.h"

enum {
    STACK_WORDS = (256 << 10) / sizeof(uint64_t), /* that a handler may have taken */
    LARGEST_FRAME = 16 << 10,
    CONTROL_BLOCK_WORDS = (8 << 10) / sizeof(uint64_t)
};

struct frame_search {
    pid_t tid;
    GArray *frames;
};

static void add_frame(void *context, uint64_t mark_address, uint64_t mark)
{
    (void)mark;
    const struct frame_search *search = context;
    struct signal_frame frame = {.slot = mark_address - SIGNAL_FRAME_PC_BEFORE};
    if (proc_read(search->tid, frame.slot, &frame.pc, sizeof frame.pc))
        g_array_append_val(search->frames, frame);
}

void signal_frames_of_thread(const struct tracee *tracee, GArray *frames)
{
    uint64_t start = registers_stack_pointer(&tracee->registers) & -sizeof(uint64_t);
    /* A thread's own stack ends at its control block. */
    size_t size = MIN(STACK_WORDS * sizeof(uint64_t), registers_thread_pointer(&tracee->registers) - start);
    g_autofree uint64_t *words = g_malloc(size);
    size_t count = proc_read_some(tracee->tid, start, words, size) / sizeof *words;
    for (size_t i = 0; i < count; i++)
        if (words[i] == SIGNAL_FRAME_MARK)
            add_frame(&(struct frame_search){tracee->tid, frames}, start + i * sizeof *words, words[i]);
}

static bool search_memory(pid_t tid, GArray *frames, uint64_t quota)
{
    struct memory_search search = {SIGNAL_FRAME_MARK, SIGNAL_FRAME_MARK + 1, quota, add_frame,
                                   &(struct frame_search){tid, frames}};
    return memory_search_run(&search, tid);
}

bool signal_frames_of_process(pid_t tid, GArray *frames)
{
    return search_memory(tid, frames, WORD_SEARCH_QUOTA);
}

/* Also of a thread that has ended. */
static bool is_stack_of_thread(pid_t tid, const struct maps_line *mapping)
{
    uint64_t words[CONTROL_BLOCK_WORDS] = {0}, start = mapping->end - sizeof words;
    proc_read(tid, start, words, sizeof words);
    for (size_t i = 0; i + CONTROL_BLOCK_HEAD_WORDS <= CONTROL_BLOCK_WORDS; i++)
        if (registers_is_control_block(tid, start + i * sizeof *words, words + i))
            return true;
    return strcmp(mapping->path, "[stack]") == 0;
}

/* Not so a frame on an alternate stack, or a copy of one. */
static bool lies_on_interrupted_stack(pid_t tid, const struct signal_frame *frame)
{
    uint64_t stack_pointer;
    return proc_read(tid, frame->slot + SIGNAL_FRAME_PC_BEFORE - SIGNAL_FRAME_STACK_BEFORE, &stack_pointer,
                     sizeof stack_pointer) &&
           stack_pointer - frame->slot < LARGEST_FRAME;
}

bool signal_frames_are_on_coroutines(pid_t tid)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct signal_frame));
    search_memory(tid, frames, UINT64_MAX);
    g_autoptr(GArray) mappings = proc_mappings(tid);
    for (unsigned i = 0; i < frames->len; i++) {
        const struct signal_frame *frame = &g_array_index(frames, struct signal_frame, i);
        const struct maps_line *mapping = proc_mapping_at(mappings, frame->slot);
        if (mapping && lies_on_interrupted_stack(tid, frame) && !is_stack_of_thread(tid, mapping))
            return true;
    }
    return false;
}
