#include "recorder/calls/demangler.h"

#include <stdbool.h>
#include <string.h>

/* The names that build.mk gives to the recorder's own copy. */
#define cplus_demangle_v3_callback demangler_cplus_demangle_v3_callback
#define rust_demangle_callback demangler_rust_demangle_callback
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "recorder/os/memory.h"

enum {
    LONGEST_DEEP_SYMBOL = 8192, /* left to itself the demangler gives up at 1024, which real templates pass */
    SCRATCH_SIZE = 4096,
};

/* build.mk leads the demanglers' imports here. Only a Rust name that is not ASCII takes memory. */
void *demangler_realloc(void *memory, size_t size);
void *demangler_malloc(size_t size);
void demangler_free(void *memory);

void *demangler_realloc(void *memory, size_t size)
{
    return size > SCRATCH_SIZE ? NULL : memory ? memory : memory_allocate(SCRATCH_SIZE);
}

void *demangler_malloc(size_t size)
{
    return demangler_realloc(NULL, size);
}

void demangler_free(void *memory)
{
    memory_free(memory, SCRATCH_SIZE);
}

struct sink {
    char *text;
    size_t size, limit;
    void *full[5]; /* for __builtin_longjmp */
};

/* A short symbol can stand for gigabytes, and the demangler cannot be told to stop. */
static void append(const char *text, size_t size, void *context)
{
    struct sink *sink = context;
    size_t left = sink->limit - sink->size, taken = size < left ? size : left;
    memcpy(sink->text + sink->size, text, taken);
    sink->size += taken;
    if (size > left)
        __builtin_longjmp(sink->full, 1);
}

/* Rust comes first, as its older symbols are also valid C++. */
static __attribute__((noinline)) bool print_symbol(struct sink *sink, const char *symbol)
{
    int options = DMGL_ANSI | DMGL_PARAMS;
    if (symbol[1] == 'Z' && strlen(symbol) <= LONGEST_DEEP_SYMBOL)
        options |= DMGL_NO_RECURSE_LIMIT;
    if (__builtin_setjmp(sink->full) || rust_demangle_callback(symbol, options, append, sink))
        return true;
    sink->size = 0;
    return cplus_demangle_v3_callback(symbol, options, append, sink);
}

void demangler_run(const char *symbol, char *function, size_t size)
{
    struct sink sink = {.text = function, .limit = size - 1};
    if (symbol[0] != '_' || !print_symbol(&sink, symbol))
        memcpy(function, symbol, sink.size = strnlen(symbol, sink.limit));
    function[sink.size] = 0;
}
