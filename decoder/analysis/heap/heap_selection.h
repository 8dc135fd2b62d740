/* Which threads and stacks the options of a profile ask for. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_SELECTION_H
#define DECODER_ANALYSIS_HEAP_HEAP_SELECTION_H

#include "decoder/analysis/heap/heap_profile.h"

struct heap_selection {
    const struct heap_profile *profile;
    const struct heap_options *options;
    GByteArray *threads, *locations, *stacks; /* each grows as it is asked: 1 where selected */
};

bool heap_selection_init(struct heap_selection *selection, const struct heap_profile *profile,
                         const struct heap_options *options, struct error *error);
void heap_selection_deinit(struct heap_selection *selection);

/* `wanted` is a thread's id, or a glob of names. */
bool thread_matches(const struct thread *thread, const char *wanted);

bool heap_selection_has_thread(struct heap_selection *selection, uint32_t thread);
bool heap_selection_has_stack(struct heap_selection *selection, uint32_t stack);

/* Each adds a note for every glob that matches no frame of the recording. `globs` may be NULL. */
void heap_note_unmatched_filters(const struct heap_profile *profile, const char *const *globs);
void heap_note_unmatched_wrappers(const struct heap_profile *profile, const char *const *globs);

#endif
