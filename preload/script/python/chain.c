#include "preload/script/python/chain.h"

#include "recorder/os/os.h"
#include "recorder/store/problems.h"

enum { INSTRUCTION_SIZE = 2, CHECK_COUNT = 64, CHECKED_DEPTH = 8, CHECKS_FAILED = -1 };

_Atomic int chain_checks_left;

/* In a free-threaded build, each thread may run a copy of its own. */
static const char *bytecode_of(const char *frame, const char *code)
{
    const struct python_layout *layout = &python.layout;
    int32_t copy = layout->frame.bytecode_copy ? python_int_at(frame, layout->frame.bytecode_copy) : 0;
    if (!copy)
        return code + layout->code.bytecode;
    const char *copies = python_pointer_at(code, layout->code.bytecode_copies);
    return python_pointer_at(copies, (1 + (uint32_t)copy) * sizeof(void *));
}

bool chain_offset(const char *frame, size_t *offset)
{
    enum { OWNED_BY_GENERATOR = 1 };
    const struct python_layout *layout = &python.layout;
    const char *code = chain_code(frame);
    /* 3.11.0 leaves a frame in the chain while it frees the frame's code. */
    if (layout->minor == 11 && python_word_at(code, 0) == 0)
        return false;
    if (!layout->code.bytecode) {
        int32_t last = python_int_at(frame, layout->frame.position);
        *offset = last < 0 ? 0 : (size_t)last * (layout->minor == 9 ? 1 : INSTRUCTION_SIZE);
        return true;
    }
    ptrdiff_t distance = python_pointer_at(frame, layout->frame.position) - bytecode_of(frame, code);
    *offset = distance < 0 ? 0 : (size_t)distance;
    return frame[layout->frame.owner] == OWNED_BY_GENERATOR ||
           distance >= (ptrdiff_t)python_int_at(code, layout->code.first_traceable) * INSTRUCTION_SIZE;
}

static bool is_readable(const char *structure, uint32_t last_offset)
{
    return (uintptr_t)structure % sizeof(void *) == 0 && os_is_readable(structure) &&
           os_is_readable(structure + last_offset);
}

static bool frame_is_sound(const char *frame, bool is_running)
{
    const struct python_layout *layout = &python.layout;
    if (!is_readable(frame, layout->frame.position))
        return false;
    if (chain_is_entry(frame))
        return true;
    const char *code = chain_code(frame);
    size_t offset;
    if (!is_readable(code, layout->object.type) ||
        python_pointer_at(code, layout->object.type) != python.api.code_type)
        return false;
    if (!chain_offset(frame, &offset))
        return true;
    if (layout->code.bytecode && offset >= python_word_at(code, layout->object.size) * INSTRUCTION_SIZE)
        return false;
    /* A free-threaded build would take a lock for its answer. */
    int line = is_running && !layout->is_free_threaded ? python.api.line_at(code, (int)offset) : 0;
    return line <= 0 || (uint32_t)line == python_code_line(code, offset);
}

static bool chain_is_sound(const char *thread, bool is_running)
{
    const struct python_layout *layout = &python.layout;
    const char *c_frame = layout->thread.c_frame ? python_pointer_at(thread, layout->thread.c_frame) : NULL;
    /* While no Python runs, it is part of the thread's state. */
    if (c_frame && (uintptr_t)(c_frame - thread) > CPU_LEAST_PAGE_SIZE / 8 && !is_readable(c_frame, 0))
        return false;
    const char *frame = chain_first(thread);
    if (!frame)
        return !is_running || !python.api.running_globals();
    for (int depth = 0; frame && depth < CHECKED_DEPTH; depth++, frame = chain_next(frame))
        if (!frame_is_sound(frame, is_running))
            return false;
    return true;
}

bool chain_check(const char *thread, bool is_running)
{
    int left = chain_checks_left;
    if (left == CHECKS_FAILED)
        return false;
    if (!chain_is_sound(thread, is_running)) {
        chain_checks_left = CHECKS_FAILED;
        problem_note(false, "the frames of the Python in %s are not as in other builds, so it has no lines",
                     python.module->path);
        return false;
    }
    if (left > 0 && chain_first(thread))
        atomic_compare_exchange_strong(&chain_checks_left, &left, left - 1);
    return true;
}

void chain_start_checks(void)
{
    chain_checks_left = CHECK_COUNT;
}
