/* The SpiderMonkey of this process: the functions of it that we call, and what differs between versions. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_ENGINE_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_ENGINE_H

#include <stdatomic.h>
#include <stdio.h>

#include "recorder/base/compiler.h"
#include "recorder/elf/module.h"

struct js_context;
struct js_script;
struct js_function;
struct js_string;

/* js::ProfilingStackFrame. Its methods are the only exported way from a script to its function and bytecode.
 */
struct js_profiling_frame {
    const char *label, *text;
    const struct js_script *script;
    uint64_t realm;
    int32_t bytecode_offset;
    uint32_t flags;
};

struct js_release {
    unsigned major;
    const char *line_symbol, *name_symbol;
    unsigned first_column;
};

struct js_engine {
    const struct loaded_module *module;
    const struct js_release *release;
    uint32_t activation_offset; /* in a context */
    _Atomic bool is_confirmed;  /* its own walk has agreed with ours */
    _Atomic bool is_refuted;

    int (*heap_state)(void); /* 0 outside a collection */
    void (*dump_backtrace)(struct js_context *context, FILE *stream);
    /* These three give NULL while the engine is changing the code of frames that are on the stack. */
    const struct js_script *(*frame_script)(const struct js_profiling_frame *frame);
    const struct js_function *(*frame_function)(const struct js_profiling_frame *frame);
    const uint8_t *(*frame_bytecode)(const struct js_profiling_frame *frame);
    const char *(*script_file)(const struct js_script *script);
    unsigned (*script_line)(struct js_context *context, const struct js_script *script);
    unsigned (*bytecode_line)(const struct js_script *script, const uint8_t *bytecode, unsigned *column);
    const struct js_string *(*function_name)(const struct js_function *function);
    size_t (*string_to_utf8)(const struct js_string *string, size_t size, char *text);
};

/* A thread has one context at most, and the engine's helper threads have none. */
struct js_thread {
    struct js_context *context;
    uint64_t epoch; /* changes before the address of a script or of compiled code can get a new meaning */
};

extern INTERNAL struct js_engine js_engine;
extern INTERNAL __thread struct js_thread js_thread;

static inline bool js_engine_holds(uintptr_t address)
{
    return address - js_engine.module->start < js_engine.module->end - js_engine.module->start;
}

#endif
