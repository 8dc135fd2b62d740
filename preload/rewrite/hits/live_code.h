/* Writes to code that other threads may be running. Pages are writable only between live_code_open and
 * live_code_close, and stay executable meanwhile. Hold hits_lock. */
#ifndef PRELOAD_REWRITE_HITS_LIVE_CODE_H
#define PRELOAD_REWRITE_HITS_LIVE_CODE_H

#include <sys/mman.h>

#include "recorder/os/os.h"

enum {
    CODE_PROTECTION = PROT_READ | PROT_EXEC,
    LIVE_CODE_MAX_WRITE = 16,
    CACHE_LINE_SIZE = 64,
    CODE_FETCH_SIZE = 16 /* processors fetch code in aligned pieces of at least this size */
};

/* The first and the last page get these protections back. It may close what was opened earlier. */
bool live_code_open(const uint8_t *start, size_t size, int first_protection, int last_protection);
void live_code_close(void);

/* Whether the program's seccomp filters let pages be opened and closed. */
bool live_code_is_allowed(const uint8_t *address);

/* Writes may be held back until this, or until live_code_close. */
void live_code_flush(void);

/* For bytes that no thread can be running. */
void live_code_put(uint8_t *address, const uint8_t *bytes, size_t size);

/* For a jump at which threads may arrive: each runs all of the old bytes or all of the new. No thread may be
 * within them. Unless the first byte stays, the first two must share a cache line. Also for a jump's operand,
 * which must lie in one piece of CODE_FETCH_SIZE. */
void live_code_replace(uint8_t *address, const uint8_t *bytes, size_t size);

/* Makes arriving threads spin there, until the next live_code_replace. */
void live_code_park(uint8_t *address);
bool live_code_is_parked(const uint8_t *address);

/* Returns when no processor can still run bytes that it fetched before the writes so far. */
void live_code_synchronise(void);

/* In a forked child: finishes what a thread that has vanished was writing. */
void live_code_recover(void);

#endif
