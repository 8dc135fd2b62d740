/* Puts spent probes back from within the process, while its other threads run.
 *
 * A probe may cover several instructions, and a thread that stands between two of them would run half a jump.
 * So arrivals are parked, and the probe goes in once each thread has run on, or is seen to sleep elsewhere,
 * and no signal has left such an address in memory. If that cannot be told, the probe stays out.
 */
#ifndef PRELOAD_REWRITE_HITS_REARM_H
#define PRELOAD_REWRITE_HITS_REARM_H

/* A hit_armer. Hold hits_lock. */
void rearm_due_probes(void);

/* In a forked child: lets go what a thread that has vanished had parked. */
void rearm_recover(void);

#endif
