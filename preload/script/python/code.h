/* Names and lines from code objects. Nothing here allocates or needs the GIL, but the code must be in use by
 * the calling thread. */
#ifndef PRELOAD_SCRIPT_PYTHON_CODE_H
#define PRELOAD_SCRIPT_PYTHON_CODE_H

#include <limits.h>

#include "preload/script/python/interpreter.h"
#include "recorder/base/hash.h"
#include "recorder/scripts/script_frames.h"

enum { CODE_AGE_BITS = 12, CODE_ALIGNMENT = 16, CODE_NAME_MAX = 256 };

/* A freed code object's address is reused at once. An address and its age name one object. */
extern INTERNAL _Atomic uint32_t python_code_ages[1 << CODE_AGE_BITS];

static inline _Atomic uint32_t *python_code_age(const void *code)
{
    return &python_code_ages[(uintptr_t)code / CODE_ALIGNMENT % (1 << CODE_AGE_BITS)];
}

/* Has the ages kept up, or no longer. Other threads may be running. */
void python_code_watch(void);
void python_code_unwatch(void);

/* For the instruction so many bytes into the bytecode; 0 if it has none. */
uint32_t python_code_line(const char *code, size_t offset);

struct python_names {
    char file[PATH_MAX], function[CODE_NAME_MAX];
};

/* `names` is room to work in. NULL once the image has stopped. */
struct script_function *python_code_function(const char *code, struct python_names *names);

#endif
