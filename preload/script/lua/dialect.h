/* What differs between the Lua implementations: how to read their stacks and compiled functions.
 *
 * Their debug API is too slow for every allocation and is not safe inside one, so a dialect reads their
 * structures itself. None of it is used before probe.c has seen it give the right answers for this build. */
#ifndef PRELOAD_SCRIPT_LUA_DIALECT_H
#define PRELOAD_SCRIPT_LUA_DIALECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A lua_State, a function's prototype, and the global state that a family of lua_States shares. */
struct lua_thread;
struct lua_prototype;
struct lua_global;

/* The top three bits of a step's key; the others hold what the comment names. */
enum step_kind {
    STEP_LINE,       /* the address after the running instruction */
    STEP_NO_LINE,    /* the prototype */
    STEP_C_FUNCTION, /* its address */
    STEP_FAST,       /* the number of one of LuaJIT's builtins, above its address */
    STEP_TRACE,      /* see steps_trace */
    STEP_NATIVE,     /* a return address */
    STEP_INTERNAL,   /* a constant text */
};

/* In every dialect. Most blocks are smaller. */
enum { PROTOTYPE_MIN_SIZE = 104 };

enum { STEP_KIND_SHIFT = 61, STEP_FAST_SHIFT = 48 };

/* One frame. Equal keys mean the same source location for as long as lua_code_generation stays the same. */
struct lua_step {
    uint64_t key;
    const struct lua_prototype *prototype;
};

static inline struct lua_step lua_step_of(enum step_kind kind, uintptr_t value)
{
    return (struct lua_step){(uint64_t)kind << STEP_KIND_SHIFT | value, NULL};
}

static inline enum step_kind lua_step_kind(struct lua_step step)
{
    return (enum step_kind)(step.key >> STEP_KIND_SHIFT);
}

static inline uintptr_t lua_step_value(struct lua_step step)
{
    return step.key & ((UINT64_C(1) << STEP_KIND_SHIFT) - 1);
}

/* `next` may be NULL or wrong: the line is then left out. */
static inline struct lua_step lua_step_in(const struct lua_prototype *prototype, const uint32_t *code,
                                          size_t code_count, const uint32_t *next)
{
    if ((uintptr_t)next - (uintptr_t)code > code_count * sizeof *code)
        return (struct lua_step){lua_step_of(STEP_NO_LINE, (uintptr_t)prototype).key, prototype};
    return (struct lua_step){(uintptr_t)next, prototype};
}

/* A part of one thread's stack. Positions are the dialect's own, and 0 is below every frame. */
struct lua_span {
    const struct lua_thread *thread;
    uintptr_t top;    /* the innermost frame to read */
    uintptr_t bottom; /* the first one not to read */
    /* The address after the innermost frame's instruction, where the thread's own record is stale. */
    const uint32_t *running;
    /* LuaJIT: its interpreter's innermost C frame for this span. */
    const void *interpreter_frame;
};

struct lua_function_info {
    const char *chunk_name;
    const uint32_t *code;
    uint32_t code_count;
    uint32_t first_traced; /* instructions before this one raise no line event */
    uint32_t line, last_line;
    uint32_t child_count; /* for `child`, which may give NULL for some */
    bool has_lines;
    bool is_builtin; /* LuaJIT has some that are written in Lua */
};

/* Of at most a word; 0 bytes if it is not known. */
struct lua_field {
    void *address;
    size_t size;
};

struct lua_dialect {
    const char *name;
    unsigned major, minor;
    bool is_luajit;
    bool ends_with_spare_return; /* also after a return statement */
    bool reports_tail_calls;     /* to a hook, and not the returns from them */
    size_t event_line_offset;    /* of currentline in lua_Debug */
    /* Instructions that allocate without first saving the program counter, as a set of operation codes. */
    uint64_t lazy_operations;
    uint32_t operation_mask;

    /* Whether a new thread with only this function on its stack reads as it should. Never faults. */
    bool (*fits)(const struct lua_thread *thread, const void *function);
    bool (*is_thread)(const void *object);
    const struct lua_global *(*global)(const struct lua_thread *thread);
    uintptr_t (*position)(const struct lua_thread *thread); /* of the running function */
    /* Stores frames from the innermost outward, and returns the end of what it stored. */
    struct lua_step *(*read_stack)(const struct lua_span *span, struct lua_step *next,
                                   struct lua_step *limit);
    /* `function` is from lua_topointer, and is a Lua function. */
    const struct lua_prototype *(*prototype_of)(const void *function);
    /* Whether a block that is being freed may be a prototype. */
    bool (*is_prototype)(const void *block, size_t size);
    struct lua_function_info (*describe)(const struct lua_prototype *prototype);
    uint32_t (*line_at)(const struct lua_prototype *prototype, uint32_t instruction);
    const struct lua_prototype *(*child)(const struct lua_prototype *prototype, uint32_t index);
    /* A thread's record of the instruction that it traced last, given its hook. NULL if there is none. */
    struct lua_field (*last_traced)(struct lua_thread *thread, const void *hook);
};

extern const struct lua_dialect lua51_dialect, lua53_dialect, lua54_dialect, luajit_dialect;

/* What every collectable object starts with. */
#define LUA_OBJECT_HEADER    \
    const void *next_object; \
    uint8_t tag, marks

/* The same in all dialects. */
struct lua_string {
    uint8_t header[24];
    char text[];
};

#endif
