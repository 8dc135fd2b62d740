/* The three ways to read a recording, whatever its sources' formats: stream its events, collect what a kind
 * keeps beside them, or inspect it block by block. */
#ifndef DECODER_READ_READER_H
#define DECODER_READ_READER_H

#include "decoder/read/inspector.h"

/* Hands every event to `handler`, in batches, and shows progress on a terminal. */
void recording_stream(struct recording *recording, event_handler *handler, void *context);

/* For what is no stream of events, such as counters: each source adds what it has of a kind to `collection`,
 * whose type that kind's folder defines. */
void recording_collect(struct recording *recording, enum kind_row kind, void *collection);

/* Reads and checks every block of every source. */
void recording_inspect(struct recording *recording, struct inspector *inspector);

/* For an inspector that prints nothing until it is done. */
void recording_show_progress(const struct recording *recording);

#endif
