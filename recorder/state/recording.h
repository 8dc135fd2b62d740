/* The one question that hooks ask: is this kind recorded, for this thread, now?
 *
 * The first to ask starts the image, however early that is. A forked child starts an image of its own. */
#ifndef RECORDER_STATE_RECORDING_H
#define RECORDER_STATE_RECORDING_H

#include <errno.h>
#include <stdatomic.h>

#include "recorder/base/guarded_word.h"
#include "recorder/format/control_word.h"
#include "recorder/os/os.h"

/* In rising order, so that `>= RECORDING_PAUSED` asks for a free or a definition, which count also then. */
enum recording_state {
    RECORDING_UNKNOWN, /* from recording_peek alone: the image has not tried to start */
    RECORDING_OFF,
    RECORDING_HIDDEN, /* the kind is recorded, but this thread is at the library's own work */
    RECORDING_PAUSED, /* by `control stop` */
    RECORDING_ON
};

#define RECORDED_ANYTHING UINT32_MAX

/* Pages that the kernel zeroes in a forked child, however it was forked. */
struct recording_gate {
    _Atomic uint32_t kinds;     /* enum recorded_kind; 0 when recording has ended */
    _Atomic uint32_t has_tried; /* not 0 once this image has tried to start */
    const guarded_word *control;
    struct os_lock starting;
} __attribute__((aligned(CPU_LARGEST_PAGE_SIZE)));

extern INTERNAL struct recording_gate recording_gate;
extern INTERNAL __thread unsigned recording_hidden_depth;

/* Starts the image if it has not tried yet. Does nothing when called from within that start. The layers below
 * session/ know it by this and by observers.h alone. */
void session_start(void);

static inline enum control_state recording_control_state(void)
{
    return control_state_of(
        guarded_value(atomic_load_explicit(recording_gate.control, memory_order_relaxed)));
}

/* The answer as far as it is known. Makes no call and uses no vector register. */
static ALWAYS_INLINE enum recording_state recording_peek(uint32_t kinds)
{
    if (unlikely(!(atomic_load_explicit(&recording_gate.kinds, memory_order_acquire) & kinds))) {
        if (!atomic_load_explicit(&recording_gate.has_tried, memory_order_acquire))
            return RECORDING_UNKNOWN;
        /* Another thread may have finished the start in between. */
        if (!(atomic_load_explicit(&recording_gate.kinds, memory_order_acquire) & kinds))
            return RECORDING_OFF;
    }
    if (unlikely(recording_hidden_depth))
        return RECORDING_HIDDEN;
    enum control_state state = recording_control_state();
    if (likely(state == CONTROL_RECORDING))
        return RECORDING_ON;
    return state == CONTROL_DETACHED ? RECORDING_OFF : RECORDING_PAUSED;
}

enum recording_state recording_after_start(uint32_t kinds);

/* For any one of `kinds`. */
static ALWAYS_INLINE enum recording_state recording_of(uint32_t kinds)
{
    enum recording_state answer = recording_peek(kinds);
    return likely(answer != RECORDING_UNKNOWN) ? answer : recording_after_start(kinds);
}

/* Between these, this thread's hooks record nothing: for what the library itself makes libc allocate. Block
 * signals around them, or a handler's events are hidden too. They nest. */
static inline void recording_hide_begin(void)
{
    recording_hidden_depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void recording_hide_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    recording_hidden_depth--;
}

/* The same for long work in a hook, which also blocks signals and keeps errno. */
struct own_work {
    int saved_errno;
    uint64_t signals;
};

static inline struct own_work own_work_begin(void)
{
    struct own_work work = {.saved_errno = errno};
    work.signals = os_block_signals();
    recording_hide_begin();
    return work;
}

static inline void own_work_end(struct own_work work)
{
    recording_hide_end();
    os_restore_signals(work.signals);
    errno = work.saved_errno;
}

#endif
