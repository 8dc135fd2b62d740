/* Walks a profile's stack frame by frame from the innermost outward, inlined calls included:
 *
 *     for (struct frame_walk walk = {stack}; walk.stack; walk = frame_walk_next(profile, walk))
 *         use(frame_walk_frame(profile, walk));
 */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_FRAMES_H
#define DECODER_ANALYSIS_HEAP_HEAP_FRAMES_H

#include "decoder/analysis/heap/heap_profile.h"
#include "decoder/analysis/heap/stack_ends.h"

struct frame_walk {
    uint32_t stack; /* 0 past the outermost frame */
    uint32_t depth; /* among the frames of the stack's innermost location */
};

/* Never NULL: the empty stack has one unknown frame. */
const struct frame *frame_walk_frame(const struct heap_profile *profile, struct frame_walk walk);
struct frame_walk frame_walk_next(const struct heap_profile *profile, struct frame_walk walk);

/* The same for a walk that began at `innermost`, and skips the middle of a deep stack. */
struct frame_walk frame_walk_next_at_ends(const struct heap_profile *profile, const struct stack_ends *ends,
                                          uint32_t innermost, struct frame_walk walk);

/* Looks up the innermost location of each of these stacks at once, or all their locations. */
void heap_frames_prepare(const struct heap_profile *profile, const uint32_t *stacks, size_t count,
                         bool whole_stacks);

/* Whether the stack is only the C runtime's way to main or to a thread's function. */
bool heap_frames_is_entry(const struct heap_profile *profile, uint32_t stack);

/* By its full name, or its short one with or without outer scopes. */
bool frame_function_matches(struct symbols *symbols, const struct frame *frame, const char *glob);

/* A source line; where there is none, a function; where that has no name, an address. */
guint frame_line_hash(gconstpointer frame);
gboolean frame_line_equal(gconstpointer a, gconstpointer b);

guint frame_function_hash(gconstpointer frame);
gboolean frame_function_equal(gconstpointer a, gconstpointer b);

#endif
