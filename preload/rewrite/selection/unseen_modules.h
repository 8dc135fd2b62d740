/* Selected modules that have had no turn, as nothing told of their loading. */
#ifndef PRELOAD_REWRITE_SELECTION_UNSEEN_MODULES_H
#define PRELOAD_REWRITE_SELECTION_UNSEEN_MODULES_H

#include <stdint.h>

/* Names them in the recording, if one of `kinds` is recorded. Call it before they may go. Takes the loader's
 * lock. */
void unseen_modules_name(uint32_t kinds);

#endif
