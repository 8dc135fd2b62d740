/* The process's CPython: what we use of it, and its layout once it has been recognised. */
#ifndef PRELOAD_SCRIPT_PYTHON_INTERPRETER_H
#define PRELOAD_SCRIPT_PYTHON_INTERPRETER_H

#include <stdatomic.h>

#include "preload/script/python/layout.h"
#include "recorder/base/compiler.h"

/* PyMemAllocatorEx */
struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};

/* PyObjectArenaAllocator */
struct python_arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *arena, size_t size);
};

/* PyMemAllocatorDomain */
enum python_domain { DOMAIN_RAW, DOMAIN_MEMORY, DOMAIN_OBJECT, DOMAIN_COUNT };

struct python_api {
    const char *(*version)(void);
    int (*is_initialized)(void);
    void (*clear_config)(void *config);
    void (*get_allocator)(enum python_domain domain, struct python_allocator *allocator);
    void (*set_allocator)(enum python_domain domain, struct python_allocator *allocator);
    void (*get_arena_allocator)(struct python_arena_allocator *allocator);
    void (*set_arena_allocator)(struct python_arena_allocator *allocator);
    const char *(*allocator_name)(void); /* NULL unless all are Python's own */
    const char *(*own_thread)(void);
    const char *(*running_thread)(void); /* up to 3.11, whichever holds the GIL */
    void *(*running_globals)(void);
    int (*line_at)(const void *code, int offset);
    void *evaluate;
    /* Variables come last. */
    void *runtime_state, *code_type, *string_type;
};

struct python_interpreter {
    const struct loaded_module *module; /* NULL if there is none */
    struct python_api api;
    struct python_layout layout;
};

extern INTERNAL struct python_interpreter python;

#endif
