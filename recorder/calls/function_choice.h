/* Which functions the globs of a setting choose: those with a name that matches one of them, and no name that
 * matches a !glob. A list that has only !globs chooses all the others. A module's symbols are read at the
 * first question about it, and the recording is told which globs have matched.
 *
 * Takes no lock, but makes system calls and uses vector registers. Keeps errno. */
#ifndef RECORDER_CALLS_FUNCTION_CHOICE_H
#define RECORDER_CALLS_FUNCTION_CHOICE_H

#include "recorder/base/settings.h"

/* `function` is its entry in memory, or a library function's key. A list that is not set chooses all if it is
 * SETTING_FUNCTIONS, else none. */
bool function_is_chosen(enum setting list, uintptr_t function);

/* Whether a function that is known by its symbol alone, as an import is, matches a !glob. */
bool function_name_is_excluded(enum setting list, const char *symbol);

/* For a new image, whose recording must tell of the matches that came before it. */
void function_choice_note_again(void);

/* For an attach, while nothing is recorded. The first forgets the answers, which were for other settings. The
 * second reads a module's symbols until about `deadline`, on the monotonic clock, and returns whether it has
 * finished. The third tells whether any glob of SETTING_FUNCTIONS has matched, or none has to. */
struct loaded_module;
void function_choice_forget(void);
bool function_choice_prepare(const struct loaded_module *module, uint64_t deadline);
bool function_choice_has_any(void);

#endif
