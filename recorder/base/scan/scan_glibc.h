/* For the scanner's parts: what glibc keeps in memory without telling anyone. Each thing is known by marks
 * that other data would not have, and whatever is not recognised stays a root. */
#ifndef RECORDER_BASE_SCAN_SCAN_GLIBC_H
#define RECORDER_BASE_SCAN_SCAN_GLIBC_H

#include "recorder/base/scan/scanner.h"

/* The heaps of threads' arenas have this size, and start at multiples of it. */
#define GLIBC_HEAP_SIZE (UINT64_C(64) << 20)

/* Writes the area if one of those starts with these words. */
void scan_note_arena(struct scanner *scanner, uint64_t address, const uint64_t *words);

/* The stack that glibc mapped for a thread. Empty for the main thread, and for one that was given its own. */
struct scan_range scan_stack_of(struct scanner *scanner, uint64_t thread_pointer);

/* For the mark of a thread's record: writes the dead stack, if that thread has ended. */
void scan_note_ended_thread(struct scanner *scanner, uint64_t mark);

/* For a word that may be the mark of a saved context: keeps its stack pointer. */
void scan_note_context(struct scanner *scanner, uint64_t address);

/* The lowest address in a thread's own stack that is in use. A coroutine's stack may be an array there, and
 * the frames that switched to it then lie below the stack pointer. */
uint64_t scan_lowest_in_use(const struct scanner *scanner, struct scan_range stack, uint64_t stack_pointer);

/* A thread's copy of a module's variables, or 0 if it has none yet. */
uint64_t scan_thread_locals_of(struct scanner *scanner, uint64_t thread_pointer, uint64_t tls_id);

#endif
