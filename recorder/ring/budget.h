/* The ended processes under LIBTRACE_DIR, earlier runs' too, share one LIBTRACE_MAX_SIZE: past it, the oldest
 * files are deleted. Only files that were themselves recorded under a limit are touched. Block signals first.
 */
#ifndef RECORDER_RING_BUDGET_H
#define RECORDER_RING_BUDGET_H

/* Looks at every file. */
void budget_enforce(void);

/* Does so at the start of a run, and otherwise so rarely that a short child pays little on average. */
void budget_note_start(void);

#endif
