/* The native frames from an allocation out to the nearest entry into Lua.
 *
 * Few such paths exist, and each is taken millions of times. They are kept as a tree whose nodes say where
 * the next return address lies, so a known path costs one load and one comparison a frame. */
#ifndef PRELOAD_SCRIPT_LUA_PATH_H
#define PRELOAD_SCRIPT_LUA_PATH_H

#include "preload/script/lua/entry.h"
#include "recorder/base/hash.h"
#include "recorder/stacks/stacks.h"

enum path_role {
    PATH_HOST,        /* the host's code, a C module's or a system library's */
    PATH_RUNTIME,     /* never shown: script frames stand for these */
    PATH_INTERPRETER, /* LuaJIT's, or a trace on top of it; never shown */
    PATH_ENTRY,       /* the last frame of a path */
    PATH_BOTTOM,      /* follows the last frame of a stack with no entry */
};

/* A frame, and so the path that ends with it. Offsets count from the `hook_frame` of the path's start. */
struct path_frame {
    uintptr_t address;
    struct path_frame *likely_caller;
    uint32_t offset;        /* of its stack pointer */
    uint32_t caller_offset; /* the same for its caller; 0 if that takes the unwinder */
    uint32_t return_offset; /* of the word that holds its caller's address */
    uint8_t role;
    bool has_host; /* here or further in */
    bool is_last;  /* its likely_caller is the bottom */
    const struct counter_recipe *recipe;
    const struct path_frame *interpreter;   /* the innermost of the path */
    const struct lua_runtime *open_runtime; /* a late one whose scripts the path runs */
    uint32_t open_offset;                   /* of the innermost frame that shows it */
    uint32_t stack;                         /* of a path to the bottom, once known */
    const struct path_frame *callee;
    uint32_t c_frame_offset; /* PATH_INTERPRETER */
    bool has_many_interpreters;
    uint64_t chain; /* see struct counter_recipe */
    struct path_frame *same_bucket;
};

enum { PATH_FRAME_MAX = 4096, PATH_BUCKET_COUNT = 1024 };

/* All zero is empty. */
struct path_tree {
    size_t count;
    struct path_frame root;
    struct path_frame *buckets[PATH_BUCKET_COUNT];
    struct path_frame frames[PATH_FRAME_MAX];
};

void path_tree_clear(struct path_tree *tree);

/* The outermost frame of the path from `start`, valid until the next call. NULL if there is a signal handler
 * on the way, or code that cannot be unwound. */
struct path_frame *path_find(struct path_tree *tree, struct caller start);

static inline uint64_t path_chain_add(uint64_t chain, uintptr_t address)
{
    return (chain + address) * HASH_FACTOR;
}

static inline struct caller path_start(const struct thunk_call *call)
{
    return (struct caller){&call->frame_pointer};
}

static inline const void *path_memory(struct caller start, uint32_t offset)
{
    return (const char *)start.hook_frame + offset;
}

/* NULL for a path to the bottom. */
static inline struct lua_entry *path_entry(const struct path_frame *path, struct caller start)
{
    return path->role == PATH_ENTRY ? ((const struct thunk_call *)path_memory(start, path->offset))->note
                                    : NULL;
}

#endif
