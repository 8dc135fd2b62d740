/* This process image's recording: whether it is on, its life cycle, and its status in the file.
 *
 * It starts at the first question asked of it, however early, and starts anew in a forked child. Every image
 * is self-contained: after a fork, tables start empty and definitions are written again. */
#ifndef RECORDER_IMAGE_IMAGE_H
#define RECORDER_IMAGE_IMAGE_H

#include <stdatomic.h>

#include "recorder/format/control_word.h"
#include "recorder/format/file.h"
#include "recorder/format/settings.h"
#include "recorder/os/os.h"

/* One page that the kernel zeroes in a forked child, however it was forked. */
struct image_gate {
    _Atomic uint32_t kinds;   /* enum recorded_kind; 0 when recording has ended */
    _Atomic uint32_t settled; /* not 0 once this image has tried to start */
    const guarded_word *control;
    struct os_lock starting;
} __attribute__((aligned(OS_PAGE_SIZE)));

extern INTERNAL struct image_gate image_gate;
extern INTERNAL __thread unsigned image_hidden_depth;

/* Valid once image_is_on or image_records has been called, and in observers. */
extern INTERNAL struct settings image_settings;

/* Starts the image if it has not tried yet. False only when called from within that start. */
bool image_settle(void);

/* For slow paths, which also run during that start: the same, then whether the image can be written to. */
bool image_settle_if_forked(void);

static inline enum control_state image_control_state(void)
{
    return control_state_of(atomic_load_explicit(image_gate.control, memory_order_relaxed) >> 16);
}

/* The same answer as image_records when that is yes, with no call and no vector register. */
static inline bool image_records_at_once(uint32_t kinds)
{
    return (atomic_load_explicit(&image_gate.kinds, memory_order_acquire) & kinds) && !image_hidden_depth &&
           image_control_state() == CONTROL_RECORDING;
}

bool image_is_paused_only(uint32_t kinds);

/* Whether one of `kinds` is recorded for this thread now. */
static inline bool image_records(uint32_t kinds)
{
    if (likely(image_records_at_once(kinds)))
        return true;
    return !atomic_load_explicit(&image_gate.settled, memory_order_acquire) && image_settle() &&
           image_records_at_once(kinds);
}

/* Likewise, but also while `control` has stopped the counting: for frees and definitions. */
static inline bool image_is_on(uint32_t kinds)
{
    return likely(image_records(kinds)) ||
           ((atomic_load_explicit(&image_gate.kinds, memory_order_acquire) & kinds) &&
            image_is_paused_only(kinds));
}

#define RECORDED_ANYTHING UINT32_MAX

/* Between these, this thread's hooks record nothing: for what the library itself makes libc allocate. Block
 * signals around them, or a handler's events are hidden too. They nest. */
static inline void image_hide_begin(void)
{
    image_hidden_depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void image_hide_end(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    image_hidden_depth--;
}

/* Any member may be NULL. All run hidden, with signals blocked, in no set order, and may write definitions,
 * enter buffers and map regions. */
struct image_observer {
    /* Before the first event, perhaps inside the loader or the first malloc: call neither. */
    void (*started)(void);
    /* From the library's constructor, when libc and the loader can be used. Not repeated in a forked child.
     */
    void (*loaded)(void);
    /* In a forked child, in place of `started`, before its first event. Other threads vanished wherever they
     * were. The parent's regions are private zeroed memory now: os_unmap them when nothing points there. Also
     * called when the child is not recorded; image_status() is NULL then. */
    void (*forked)(void);
    /* In the thread itself, at its first buffer_enter in this image or its thread_attach. */
    void (*thread_started)(void);
    /* In the thread itself, after its other destructors. It may still run hooks afterwards. */
    void (*thread_ended)(void);
    /* At exit after all destructors, at _exit, and before an exec, which may yet fail. Other threads run on.
     */
    void (*ending)(enum image_ending ending);
    void (*exec_failed)(void);
};

/* IMAGE_OBSERVER(modules) = {.forked = forget_modules}; */
#define IMAGE_OBSERVER(name)                           \
    static const struct image_observer name##_observer \
        __attribute__((used, section("image_observers"), aligned(8)))

/* NULL when this image is not recorded. */
struct image_status *image_status(void);
uint64_t image_id(void);
uint64_t image_microseconds(void); /* since its start */

/* False in a vfork child, which runs in this image's memory as another process. */
bool image_is_this_process(void);

/* True once recording has ended for good, or if it never began. */
bool image_has_stopped(void);

/* The run's directory, absolute. */
const char *image_directory(void);

/* LIBTRACE_DIR, absolute: the same, or its parent for a later run. */
const char *image_top_directory(void);

/* Adds a region to the file and returns its `size` zeroed bytes, which follow a struct region_header and are
 * 64-byte aligned. With `place`, page-aligned, the chunk is mapped there over what the caller had reserved,
 * and the data is at place + IMAGE_REGION_DATA_OFFSET. NULL on failure; the image has been stopped then. */
void *image_map_region(enum region_kind kind, uint64_t label, uint64_t second_label, size_t size,
                       void *place);

enum { IMAGE_REGION_DATA_OFFSET = sizeof(struct chunk_header) + sizeof(struct region_header) };

struct image_region {
    const struct image_region *next;
    uint32_t number, kind;
    void *data;
    size_t size;
};

/* This image's regions, newest first. */
const struct image_region *image_regions(void);

static inline struct region_header *image_region_header(void *data)
{
    return (struct region_header *)data - 1;
}

/* A sentence for the reports' `problems`. A loss makes them incomplete. */
void image_note_problem(bool is_loss, const char *format, ...) __attribute__((format(printf, 2, 3)));
void image_note_lost_event(void);

/* Ends recording for good; the reports say from when and why. `error` is an errno or 0. */
void image_stop(enum stop_reason reason, int error);

#endif
