/* What script runtimes keep in a buffer. */
#ifndef RECORDER_SCRIPTS_SCRIPT_STATE_H
#define RECORDER_SCRIPTS_SCRIPT_STATE_H

#include "recorder/store/buffer.h"
#include "recorder/store/scratch.h"

/* Each is all zero for a new thread, in a forked child, and after a longjmp out of a hook. */
struct script_state {
    struct scratch runtime; /* Lua's */
    struct scratch spidermonkey;
    struct scratch python; /* only room to work in, so it is never cleared */
};

BUFFER_STATE(script_state, KIND_ROW_SCRIPTS)

#endif
