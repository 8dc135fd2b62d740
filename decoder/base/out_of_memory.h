/* Running out of memory ends the command with status 2 and one line of advice. To go on would give a report
 * that calls intact files missing or damaged. */
#ifndef DECODER_BASE_OUT_OF_MEMORY_H
#define DECODER_BASE_OUT_OF_MEMORY_H

/* Has GLib's allocators end that way too. Call it before anything is allocated. */
void out_of_memory_watch(void);
/* The same for the calling thread, which is not the first. */
void out_of_memory_watch_thread(void);

/* Allocates nothing, and is safe from any thread. */
__attribute__((noreturn)) void out_of_memory(void);

#endif
