#include "decoder/read/memprof/memprof_parser.h"

#include <inttypes.h>

enum { END_MARK = 0x80, SOURCE_SHIFT = 2, RESERVED_BYTES = 3 };

enum kind { KIND_SYMBOL, KIND_ALLOCATION, KIND_FREE, KIND_REALLOCATION };

static bool cut_short(const struct memprof_parser *parser)
{
    return error_at(&parser->cursor, cursor_left(&parser->cursor) < 10 ? "the file is cut short"
                                                                       : "a number or a name is too long");
}

static inline bool read_number(struct memprof_parser *parser, uint64_t *value)
{
    return cursor_read_varint(&parser->cursor, value) || cut_short(parser);
}

/* A chunk that was loaded from a file is named "@" and its path. */
static bool read_name(struct memprof_parser *parser, bool is_chunk, const char **name)
{
    struct cursor text;
    if (!cursor_read_counted(&parser->cursor, &text))
        return cut_short(parser);
    if (is_chunk && cursor_left(&text) > 0 && *text.next == '@')
        cursor_skip(&text, 1);
    *name = interned_add_string(parser->interned, text.next, cursor_left(&text));
    return true;
}

/* False if the function has no symbol. */
static bool name_trace(const struct memprof_parser *parser, uint64_t function, struct location *location)
{
    uint32_t known = number_map_get(&parser->symbols[MEMPROF_LUA], function);
    if (known) {
        location->file = interned_location(parser->interned, known)->file;
        location->function_line = interned_location(parser->interned, known)->function_line;
    }
    return known;
}

static void name_early_trace(struct memprof_parser *parser, uint64_t trace)
{
    const uint64_t *function = g_hash_table_lookup(parser->early_traces, GSIZE_TO_POINTER(trace));
    if (!function)
        return;
    struct location location =
        *interned_location(parser->interned, number_map_get(&parser->symbols[MEMPROF_TRACE], trace));
    if (!name_trace(parser, *function, &location))
        return;
    number_map_put(&parser->symbols[MEMPROF_TRACE], trace,
                   interned_add_location(parser->interned, &location));
    g_hash_table_remove(parser->early_traces, GSIZE_TO_POINTER(trace));
}

/* What is known of a location with no symbol. */
static struct location bare_location(enum memprof_source source, uint64_t key)
{
    if (source == MEMPROF_C)
        return (struct location){.kind = LOCATION_NATIVE, .address = key};
    if (source == MEMPROF_TRACE)
        return (struct location){.kind = LOCATION_TRACE, .trace = (uint32_t)key};
    return (struct location){.kind = LOCATION_SCRIPT};
}

static bool parse_symbol(struct memprof_parser *parser, enum memprof_source source)
{
    static const char *const words[] = {
        [MEMPROF_LUA] = "Lua function", [MEMPROF_C] = "C function", [MEMPROF_TRACE] = "trace"};
    uint64_t key = 0, function = 0, line = 0;
    if (!read_number(parser, &key))
        return false;
    struct location location = bare_location(source, key);
    bool is_read = source == MEMPROF_C ? read_name(parser, false, &location.function)
                   : source == MEMPROF_LUA
                       ? read_name(parser, true, &location.file) && read_number(parser, &line)
                       : read_number(parser, &function) && read_number(parser, &line);
    if (!is_read)
        return false;
    if (source == MEMPROF_TRACE) {
        if (name_trace(parser, function, &location))
            g_hash_table_remove(parser->early_traces, GSIZE_TO_POINTER(key));
        else
            g_hash_table_insert(parser->early_traces, GSIZE_TO_POINTER(key),
                                g_memdup2(&function, sizeof function));
        location.line = (uint32_t)line;
    } else {
        location.function_line = (uint32_t)line;
    }
    number_map_put(&parser->symbols[source], key, interned_add_location(parser->interned, &location));
    if (parser->description)
        g_string_append_printf(parser->description, "symbol: %s 0x%" PRIx64 " %s line %" PRIu64,
                               words[source], key,
                               location.function ? location.function
                               : location.file   ? location.file
                                                 : "?",
                               line);
    return true;
}

static uint32_t add_stack(struct memprof_parser *parser, uint32_t symbol, uint32_t line)
{
    struct location location = *interned_location(parser->interned, symbol);
    if (location.kind == LOCATION_SCRIPT)
        location.line = line;
    uint32_t stack =
        interned_add_stack(parser->interned, 0, interned_add_location(parser->interned, &location));
    number_map_put(&parser->stacks, (uint64_t)symbol << 32 | line, stack);
    return stack;
}

static inline bool parse_location(struct memprof_parser *parser, enum memprof_source source, uint32_t *stack)
{
    uint64_t key = 0, line = 0;
    uint32_t symbol = parser->internal;
    if (source != MEMPROF_INTERNAL) {
        if (!read_number(parser, &key) || (source == MEMPROF_LUA && !read_number(parser, &line)))
            return false;
        if (source == MEMPROF_TRACE)
            name_early_trace(parser, key);
        symbol = number_map_get(&parser->symbols[source], key);
    }
    if (!symbol) {
        const struct location bare = bare_location(source, key);
        symbol = interned_add_location(parser->interned, &bare);
    }
    *stack = number_map_get(&parser->stacks, (uint64_t)symbol << 32 | (uint32_t)line);
    if (!*stack)
        *stack = add_stack(parser, symbol, (uint32_t)line);
    return true;
}

static inline bool parse_block(struct memprof_parser *parser, const struct event *common,
                               enum event_kind kind, struct event *event)
{
    *event = *common;
    event->kind = kind;
    return read_number(parser, &event->address) && read_number(parser, &event->size);
}

static bool parse_event(struct memprof_parser *parser, const struct cursor *start, uint8_t first,
                        struct event **next)
{
    enum memprof_source source = first >> SOURCE_SHIFT;
    enum kind kind = first & ((1 << SOURCE_SHIFT) - 1);
    if (source < MEMPROF_INTERNAL || source >= MEMPROF_SOURCE_END ||
        (kind == KIND_SYMBOL && source == MEMPROF_INTERNAL))
        return error_at(start, "unknown source %u of %s (byte 0x%02x)", source,
                        kind == KIND_SYMBOL ? "a symbol" : "an event", first);
    if (kind == KIND_SYMBOL)
        return parse_symbol(parser, source);
    struct event common = {.time = cursor_offset(start),
                           .flags = kind == KIND_REALLOCATION ? EVENT_REALLOCATION : 0};
    struct event *event = *next;
    if (!parse_location(parser, source, &common.stack) ||
        (kind != KIND_ALLOCATION && !parse_block(parser, &common, EVENT_FREE, event++)) ||
        (kind != KIND_FREE && !parse_block(parser, &common, EVENT_ALLOCATION, event++)))
        return false;
    *next = event;
    return true;
}

static bool parse_prologue(struct memprof_parser *parser)
{
    const char *magic = parser->part == MEMPROF_START ? MEMPROF_SYMBOLS_MAGIC : MEMPROF_EVENTS_MAGIC;
    const struct cursor start = parser->cursor;
    uint8_t prologue[MEMPROF_MAGIC_SIZE + 1 + RESERVED_BYTES];
    if (!cursor_read(&parser->cursor, prologue, sizeof prologue))
        return cut_short(parser);
    if (memcmp(prologue, magic, MEMPROF_MAGIC_SIZE) != 0)
        return error_at(&start, "\"%s\" is missing", magic);
    if (prologue[MEMPROF_MAGIC_SIZE] != MEMPROF_VERSION)
        return error_at(&start, "memprof version %u; only version %d can be read",
                        prologue[MEMPROF_MAGIC_SIZE], MEMPROF_VERSION);
    if (parser->description)
        g_string_append_printf(parser->description, "%s, version %d", magic, MEMPROF_VERSION);
    parser->part++;
    return true;
}

bool memprof_parse_record(struct memprof_parser *parser, struct event **next)
{
    if (parser->part == MEMPROF_START || parser->part == MEMPROF_BETWEEN)
        return parse_prologue(parser);
    const struct cursor start = parser->cursor;
    uint8_t first;
    if (!cursor_read(&parser->cursor, &first, sizeof first))
        return cut_short(parser);
    if (first == END_MARK) {
        if (parser->description)
            g_string_append(parser->description, "end");
        parser->part++;
        return parser->part != MEMPROF_END || cursor_left(&parser->cursor) == 0 ||
               error_at(&start, "%zu bytes follow the end mark", cursor_left(&parser->cursor));
    }
    if (parser->part == MEMPROF_EVENTS)
        return parse_event(parser, &start, first, next);
    if (first >= MEMPROF_SOURCE_END - MEMPROF_LUA)
        return error_at(&start, "unknown type of symbol %u", first);
    return parse_symbol(parser, MEMPROF_LUA + first);
}

void memprof_parser_init(struct memprof_parser *parser, struct cursor file, struct interned *interned)
{
    *parser = (struct memprof_parser){
        .cursor = file,
        .interned = interned,
        .early_traces = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .internal = interned_add_location(interned, &(struct location){.kind = LOCATION_INTERNAL})};
}

void memprof_parser_deinit(struct memprof_parser *parser)
{
    for (size_t source = 0; source < MEMPROF_SOURCE_END; source++)
        number_map_deinit(&parser->symbols[source]);
    number_map_deinit(&parser->stacks);
    g_hash_table_unref(parser->early_traces);
}
