/* Counters for the lines of Lua functions. They lie in the recording's file, so a kill loses none. */
#ifndef PRELOAD_SCRIPT_LUA_LINE_COUNTS_H
#define PRELOAD_SCRIPT_LUA_LINE_COUNTS_H

#include "preload/script/lua/runtime.h"

#define FINALISER_NAME "__gc"

/* Gives counters to a function and to all that are defined in it, so that those that never run show as zero.
 * NULL for one that is not counted: it has no lines, comes from no file, or is named as a finaliser. */
struct script_function *line_counts_prepare(const struct lua_dialect *dialect,
                                            const struct lua_prototype *prototype);

/* Lua calls no hook while it runs a hook or a finaliser. Says so, once, for a script that has either. */
void line_counts_note_unhooked_code(void);

static inline void line_counts_add_call(struct script_function *function)
{
    atomic_fetch_add_explicit(function->counters, 1, memory_order_relaxed);
}

static inline void line_counts_add_line(struct script_function *function, uint32_t line)
{
    if (line - function->first_line < function->line_count)
        atomic_fetch_add_explicit(&function->counters[1 + line - function->first_line], 1,
                                  memory_order_relaxed);
}

#endif
