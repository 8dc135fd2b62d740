/* How the views of calls tell of a wait. Text is appended as it is, for the terminal to make printable. */
#ifndef DECODER_REPORT_CALLS_WAIT_WORDS_H
#define DECODER_REPORT_CALLS_WAIT_WORDS_H

#include "decoder/analysis/calls/wait_walk.h"

/* "table_lock", or "the lock taken at db.c:40". */
void wait_append_lock(GString *text, const struct call_wait *wait, struct symbols *symbols);

/* "waiting for table_lock", "asleep". */
void wait_append_state(GString *text, const struct call_wait *wait, struct symbols *symbols);

/* "held by thread 12 (janitor) in compact > write", for a wait that has a lock. */
void wait_append_holder(GString *text, const struct call_wait *wait, struct symbols *symbols);

/* "thread 12 (janitor)". `name` may be NULL. */
void wait_append_thread(GString *text, uint32_t tid, const char *name);

/* An object: its kind and times, and for a lock, which it is. null for NULL. */
void wait_json(struct json *json, const char *key, const struct call_wait *wait, struct symbols *symbols);

/* The field "waited_for": the lock's holder, or null. `wait` may be NULL. */
void wait_json_holder(struct json *json, const struct call_wait *wait);

#endif
