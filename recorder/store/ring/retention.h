/* Deletes whole files; ring.h drops old blocks within one.
 *
 * The ended processes under LIBTRACE_DIR, earlier runs' too, share one LIBTRACE_MAX_SIZE: past it, the oldest
 * files are deleted. Only files that were themselves recorded under a limit are touched. Block signals first.
 */
#ifndef RECORDER_STORE_RING_RETENTION_H
#define RECORDER_STORE_RING_RETENTION_H

/* Looks at every file, unless another thread or process is doing so. */
void retention_enforce(void);

/* These do so at the start of a run, and otherwise so rarely that a short child pays little on average. */
void retention_note_start(void);
void retention_note_end(void);

#endif
