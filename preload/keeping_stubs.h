/* Entries for a program's own allocator that keep every register but the result. gcc lets callers in the same
 * file keep values in any register that a function is seen not to use (-fipa-ra). */
#ifndef PRELOAD_KEEPING_STUBS_H
#define PRELOAD_KEEPING_STUBS_H

#define KEEPING_STUB_COUNT 36
#define KEEPING_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "recorder/os/os.h"

struct kept_registers {
    uintptr_t words[7]; /* 1, then the arguments */
    uintptr_t r10, r11, result;
    uintptr_t stub_number;
    uintptr_t hook_frame[2];
};

extern INTERNAL const char keeping_stubs[KEEPING_STUB_COUNT][KEEPING_STUB_SIZE];

/* What each stub calls. Its user defines it. */
void keeping_stubs_serve(struct kept_registers *registers);
#endif

#endif
