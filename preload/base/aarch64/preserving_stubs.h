/* Register-preserving stubs: entries for a program's own allocator that change no register but the result.
 * gcc lets callers in the same file keep values in any register that a function is seen not to use
 * (-fipa-ra). */
#ifndef PRELOAD_BASE_AARCH64_PRESERVING_STUBS_H
#define PRELOAD_BASE_AARCH64_PRESERVING_STUBS_H

#define PRESERVING_STUB_COUNT 36
#define PRESERVING_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include <stdint.h>

#include "recorder/os/os.h"

struct preserved_registers {
    uintptr_t words[7];   /* 1, then the arguments */
    uintptr_t others[10]; /* x6 to x15 */
    uintptr_t x18, result;
    uintptr_t stub_number;
    uintptr_t hook_frame[3];
};

extern INTERNAL const char preserving_stubs[PRESERVING_STUB_COUNT][PRESERVING_STUB_SIZE];

/* What each stub calls. Its user defines it. */
void preserving_stubs_serve(struct preserved_registers *registers);
#endif

#endif
