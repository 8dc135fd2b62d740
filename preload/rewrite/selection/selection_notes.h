/* Tells the recording what the choice of modules left out, so that a report can name a glob that matched
 * nothing, or a skipped library that did most of the work. Block signals first. */
#ifndef PRELOAD_REWRITE_SELECTION_SELECTION_NOTES_H
#define PRELOAD_REWRITE_SELECTION_SELECTION_NOTES_H

#include <stdbool.h>
#include <stdint.h>

void selection_note_glob(const char *glob, bool has_matched);
void selection_note_skipped(const char *path);

/* For a selected module whose loading was never seen, or only at a later one's. */
void selection_note_unseen(const char *path);
void selection_note_seen_late(const char *path);

/* The report weighs the measured code against the process's CPU time, of which rewriting is no part. */
uint64_t selection_user_us(void);
void selection_discount_since(uint64_t start_us);

#endif
