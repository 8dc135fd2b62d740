/* Turns a ring's checkpoint into summary events.
 *
 * A checkpoint covers whole blocks, so a slow thread's kept block may hold events from long before it. Those
 * are folded into the summaries too: every heap event before `events_from` is then in a summary, and every
 * later one is single. Calls need no such cut, as each thread's stand alone. */
#ifndef DECODER_READ_NATIVE_RING_SUMMARY_H
#define DECODER_READ_NATIVE_RING_SUMMARY_H

#include "decoder/read/store/run.h"

/* Makes the summary events, and sets the process's `events_from` and earlier peak. Needs the definitions. */
void ring_summarise(struct run_image *image);
void ring_append_events(const struct run_image *image, GArray *events);

/* Takes out the events that went into the summaries, and returns how many are left. */
size_t ring_drop_summarised(const struct run_image *image, struct event *events, size_t count);

#endif
