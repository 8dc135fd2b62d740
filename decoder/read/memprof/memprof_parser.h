/* The files of Tarantool's LuaJIT memory profiler. Numbers are varints; a string is its length and its bytes.
 *
 *   file   := "ljs" version reserved[3] symbol* 0x80  "ljm" version reserved[3] event* 0x80
 *   symbol := 0 lua_function | 1 c_function | 2 trace
 *   event  := (source << 2 | 0) definition            a symbol, of the source's kind
 *           | (source << 2 | 1) location address size    allocation
 *           | (source << 2 | 2) location address size    free
 *           | (source << 2 | 3) location old_address old_size address size
 *
 *   source          definition                        location
 *   1 internal
 *   2 Lua function  address, chunk name, line         address, line
 *   3 C function    address, name                     address
 *   4 trace         number, function address, line    number
 *
 * Addresses and numbers are reused: an event has the name that is in force when it happens. The
 * symbol of a trace may come before that of its function. */
#ifndef DECODER_READ_MEMPROF_MEMPROF_PARSER_H
#define DECODER_READ_MEMPROF_MEMPROF_PARSER_H

#include "decoder/base/cursor.h"
#include "decoder/read/event.h"
#include "decoder/read/interned.h"

#define MEMPROF_SYMBOLS_MAGIC "ljs"
#define MEMPROF_EVENTS_MAGIC "ljm"

enum { MEMPROF_VERSION = 3, MEMPROF_MAGIC_SIZE = 3, MEMPROF_MAX_EVENTS = 2 };

enum memprof_source { MEMPROF_INTERNAL = 1, MEMPROF_LUA, MEMPROF_C, MEMPROF_TRACE, MEMPROF_SOURCE_END };

enum memprof_part { MEMPROF_START, MEMPROF_SYMBOLS, MEMPROF_BETWEEN, MEMPROF_EVENTS, MEMPROF_END };

struct memprof_parser {
    struct cursor cursor;
    struct interned *interned;
    enum memprof_part part;
    struct number_map symbols[MEMPROF_SOURCE_END]; /* address or trace number -> location */
    struct number_map stacks;                      /* location << 32 | line -> stack */
    GHashTable *early_traces; /* number -> uint64_t *: the address of a function that had no symbol yet */
    uint32_t internal;        /* its location */
    GString *description;     /* if set, gets the words for a record that is no event */
};

void memprof_parser_init(struct memprof_parser *parser, struct cursor file, struct interned *interned);
void memprof_parser_deinit(struct memprof_parser *parser);

/* Reads one record, until `part` is MEMPROF_END. Fills in up to MEMPROF_MAX_EVENTS events from `*next`, which
 * it advances. The format has no times, so theirs is their offset; their process and thread are 0. */
bool memprof_parse_record(struct memprof_parser *parser, struct event **next);

#endif
