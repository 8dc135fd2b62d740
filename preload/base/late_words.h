/* Pointers of the program's that lead to us for as long as an attach lasts, such as a runtime's allocator.
 * The detach gives each its value back, unless it has yet another by then. Any thread may call the first two.
 */
#ifndef PRELOAD_BASE_LATE_WORDS_H
#define PRELOAD_BASE_LATE_WORDS_H

#include <stdbool.h>
#include <stdint.h>

/* For a function that calls the program, may stay there for ever, and holds no buffer or lock meanwhile. A
 * detach does not wait for a thread to leave it, or the functions of ours that have called it. */
#define PASSES_THROUGH __attribute__((section("libtrace_passing"), noinline))

/* With image_is_attaching the word is not touched: the command writes it, if it is still as expected. Does
 * nothing once recording has ended. */
void late_word_replace(uintptr_t *word, uintptr_t expected, uintptr_t value);

/* Before its memory goes. */
void late_word_forget(const uintptr_t *word);

/* Gives them all to late_changes.h. */
void late_words_list_changes(void);
void late_words_forget_all(void);

#endif
