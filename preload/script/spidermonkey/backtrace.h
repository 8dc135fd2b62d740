/* The engine's own walk of the stack, which also sees inlined functions, and takes microseconds a frame. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_BACKTRACE_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_BACKTRACE_H

#include "preload/script/spidermonkey/engine.h"

/* `frame` is the address of the frame that the function runs in: 0 for WebAssembly. */
typedef void js_call_visitor(void *context, uintptr_t frame, const struct js_profiling_frame *call);

/* Before the first walk, and outside any hook. False if there is no memory. */
bool js_backtrace_prepare(void);

/* Innermost first. Crashes during a collection, and if the innermost activation's exit frame is stale. */
void js_backtrace_visit(js_call_visitor *visit, void *context);

#endif
