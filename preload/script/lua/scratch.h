/* What one thread remembers between events. It hangs from the event buffer, so it has one user at a time. */
#ifndef PRELOAD_SCRIPT_LUA_SCRATCH_H
#define PRELOAD_SCRIPT_LUA_SCRATCH_H

#include <string.h>

#include "preload/script/lua/open_calls.h"
#include "preload/script/lua/path.h"
#include "recorder/scripts/script_state.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/buffer.h"

enum {
    SCRIPT_DEPTH_MAX = 1024, /* script frames between two entries; the outer ones beyond it are left out */
    MERGED_DEPTH_MAX = SCRIPT_DEPTH_MAX + 1024,
    PUSH_CACHE_SIZE = 2048,
    COUNTED_CACHE_SIZE = 256,
    COLLECTOR_CACHE_SIZE = 64,
};

struct known_push {
    uint64_t key;
    uint32_t parent, stack;
    uint64_t generation;
};

struct counted_function {
    const struct lua_prototype *prototype;
    struct script_function *function; /* NULL if its lines are not counted */
    bool loops_to_start;
    uint64_t generation;
};

/* An entry into LuaJIT with only the interpreter's one frame above it, as of so many crossings. */
struct plain_entry {
    uint64_t crossings;
    const struct luajit_c_frame *c_frame; /* NULL if there is none */
    struct lua_entry entry;
};

struct lua_scratch {
    uint64_t generation; /* frames_generation, above lua_code_generation */
    struct plain_entry plain;
    struct open_threads open;
    uint32_t collector_stack;
    uintptr_t collector_sites[COLLECTOR_CACHE_SIZE]; /* return addresses that only a collector frees from */

    const struct lua_thread *line_thread; /* of the latest line event */
    uintptr_t line_position;
    struct counted_function counted[COUNTED_CACHE_SIZE];

    /* The latest stack's frames, outermost first. */
    size_t latest_count;
    uint32_t latest_parent;
    struct {
        uint64_t key;
        uint32_t stack;
    } latest[MERGED_DEPTH_MAX];

    struct known_push pushes[PUSH_CACHE_SIZE];
    struct lua_step steps[SCRIPT_DEPTH_MAX + 1], merged[MERGED_DEPTH_MAX];
    struct path_tree paths;
};

/* With all that is out of date forgotten. NULL once the image has stopped. */
static inline struct lua_scratch *lua_scratch_of(struct buffer *buffer)
{
    struct lua_scratch *scratch = scratch_get(&script_state(buffer)->runtime, sizeof *scratch);
    uint64_t generation = (uint64_t)atomic_load_explicit(&frames_generation, memory_order_relaxed) << 32 |
                          atomic_load_explicit(&lua_code_generation, memory_order_relaxed);
    if (unlikely(scratch && scratch->generation != generation)) {
        if ((scratch->generation ^ generation) >> 32) {
            scratch->plain.c_frame = NULL;
            path_tree_clear(&scratch->paths);
            memset(scratch->collector_sites, 0, sizeof scratch->collector_sites);
        }
        scratch->latest_count = 0;
        scratch->generation = generation;
    }
    return scratch;
}

#endif
