/* How the parts of the library hear of an image's life cycle. Each part has one struct observer, and
 * session/observer_table.c lists them in the order in which they are called. */
#ifndef RECORDER_STATE_OBSERVERS_H
#define RECORDER_STATE_OBSERVERS_H

#include <stddef.h>

#include "recorder/state/recording.h"

struct buffer;
struct loaded_module;
struct summary;

/* Any member may be NULL. All run hidden and with signals blocked, except where it says otherwise. */
struct observer {
    /* The process's steps. These may write definitions, enter buffers and map regions. */

    /* Before the first event, perhaps inside the loader or the first malloc: call neither. */
    void (*started)(void);
    /* From the library's constructor, when libc and the loader can be used. Not repeated in a forked child.
     */
    void (*loaded)(void);
    /* In a forked child, in place of `started`, before its first event. Other threads vanished wherever they
     * were. The parent's regions are private zeroed memory now: os_unmap them when nothing points there. Also
     * called when the child is not recorded, and when a process that has had an image is attached to: with
     * image_is_attaching, the other threads live on, outside the recorder. */
    void (*forked)(void);
    /* In place of that where the parent was not recorded either, for what goes on all the same. */
    void (*forked_unrecorded)(void);
    /* In the thread itself, after its other destructors. It may still run hooks afterwards. */
    void (*thread_ended)(void);
    /* At exit after all destructors, at _exit, and before an exec, which may yet fail. Other threads run on.
     */
    void (*ending)(enum image_ending ending);
    void (*exec_failed)(void);
    /* The image's file has been copied into this open directory. Adds what else it refers to; false if it
     * cannot. */
    bool (*snapshot_taken)(long directory);

    /* Once for each module, after its relocation and, if it has an _init as nearly all do, before its
     * constructors. One call runs at a time, on the loading thread, inside the loader and in no allocation
     * hook. */
    void (*module_loaded)(struct loaded_module *module);
    /* When its memory is gone. A module that was only met in a stack comes here without module_loaded. */
    void (*module_unloaded)(struct loaded_module *module);

    /* A buffer's steps, for the part's own state in it (store/buffer.h). These write nothing. */

    /* A new thread takes it; false if there is no memory. */
    bool (*buffer_taken)(struct buffer *buffer);
    /* A block begins. It must decode alone, so whatever records were relative to is forgotten. */
    void (*block_began)(struct buffer *buffer);
    /* The exception, under a ring: it may then write up to `room` bytes, which are the block's first. */
    void (*ring_block_began)(struct buffer *buffer, size_t room);
    /* Its user was cut off at an unknown point, or is gone. Signals may be open. */
    void (*buffer_abandoned)(struct buffer *buffer);
    /* Its image has been detached and no thread is left in it: frees what hangs from it. */
    void (*buffer_released)(struct buffer *buffer);

    /* What stands in for this kind's events when a ring drops them (store/ring/summary.h). */
    const struct summary *summary;
};

/* NULL after the last. */
const struct observer *observer_at(size_t index);

#define FOR_EACH_OBSERVER(observer) \
    for (size_t observer##_index = 0; ((observer) = observer_at(observer##_index)); observer##_index++)

#define OBSERVERS_CALL(member, ...)        \
    do {                                   \
        const struct observer *observer;   \
        recording_hide_begin();            \
        FOR_EACH_OBSERVER(observer)        \
        if (observer->member)              \
            observer->member(__VA_ARGS__); \
        recording_hide_end();              \
    } while (0)

#endif
