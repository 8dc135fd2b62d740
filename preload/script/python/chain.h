/* A thread's chain of Python frames, from the innermost outward. Only that thread may read it. */
#ifndef PRELOAD_SCRIPT_PYTHON_CHAIN_H
#define PRELOAD_SCRIPT_PYTHON_CHAIN_H

#include "preload/script/python/code.h"

/* Twice the default limit of recursion, as each call from C has a frame that is not shown. */
enum { CHAIN_MAX = 2048 };

/* NULL if no Python runs in that thread. */
static inline const char *chain_first(const char *thread)
{
    const struct python_layout *layout = &python.layout;
    const char *holder = layout->thread.c_frame ? python_pointer_at(thread, layout->thread.c_frame) : thread;
    return holder ? python_pointer_at(holder, layout->thread.frame) : NULL;
}

static inline const char *chain_next(const char *frame)
{
    return python_pointer_at(frame, python.layout.frame.previous);
}

/* From 3.14 on, the low bits say how the frame holds it. */
static inline const char *chain_code(const char *frame)
{
    return (const char *)(python_word_at(frame, python.layout.frame.code) & ~(uintptr_t)3);
}

/* Adds the frame's code and its position in it. */
static inline uint64_t chain_key_add(uint64_t key, const char *frame)
{
    const char *code = chain_code(frame);
    uint64_t position = (uint32_t)python_int_at(frame, python.layout.frame.position);
    uint64_t age = atomic_load_explicit(python_code_age(code), memory_order_relaxed);
    return hash_pair(key ^ (uintptr_t)code, HASH_FACTOR ^ age << 32 ^ position);
}

/* From 3.12 on, each call from C into Python has a frame with no code of its own, on the native stack. */
static inline bool chain_is_entry(const char *frame)
{
    enum { FIRST_OWNER_OF_ENTRIES = 3 };
    return python.layout.frame.owner && frame[python.layout.frame.owner] >= FIRST_OWNER_OF_ENTRIES;
}

/* How many bytes into its bytecode a frame is. False if it is not running yet, or no longer: what it
 * allocates, such as a generator, is its caller's. */
bool chain_offset(const char *frame, size_t *offset);

/* A build's first chains are read with care, and held against the interpreter's own answers if this thread
 * is `running`, with the GIL. After one has failed, none is read. */
extern INTERNAL _Atomic int chain_checks_left;
bool chain_check(const char *thread, bool is_running);

static inline bool chain_can_be_read(const char *thread, bool is_running)
{
    return likely(!atomic_load_explicit(&chain_checks_left, memory_order_relaxed)) ||
           chain_check(thread, is_running);
}

void chain_start_checks(void);

#endif
