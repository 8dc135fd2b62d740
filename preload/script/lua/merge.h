/* Puts a segment's native frames among its script frames. */
#ifndef PRELOAD_SCRIPT_LUA_MERGE_H
#define PRELOAD_SCRIPT_LUA_MERGE_H

#include "preload/script/lua/scratch.h"

/* Each run of host frames on the path takes the place of the C function that it belongs to. The steps go in
 * innermost first, and come out so at the end of `merged`. Returns where they start. */
struct lua_step *merge_native_frames(const struct lua_runtime *runtime, const struct path_frame *path,
                                     const struct lua_step *first, const struct lua_step *end,
                                     struct lua_step merged[MERGED_DEPTH_MAX]);

#endif
