/* Gives rewritten functions back to a program that needs its own code: they run as they were built from then
 * on, and the recording lists them as not measured. Any thread or handler may call these. They keep errno. */
#ifndef PRELOAD_REWRITE_GIVE_BACK_GIVE_BACK_H
#define PRELOAD_REWRITE_GIVE_BACK_GIVE_BACK_H

#include "recorder/format/coverage_records.h"
#include "recorder/os/os.h"

/* Before the program's mprotect. Gives back the code that it makes writable, or no longer executable. */
void give_back_before_protect(uintptr_t address, size_t size, int protection);

/* Gives back the functions that hold or need these bytes. */
void give_back_range(uintptr_t address, size_t size, enum refusal refusal);

#endif
