#include "recorder/scripts/script_frames.h"

#include <limits.h>
#include <string.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/scripts/script_table.h"
#include "recorder/stacks/frames.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/output.h"

enum { QUOTED_TEXT_MAX = 40, PLAIN_NAME_MAX = 200 };

/* A program that loads its data as Lua makes new texts without end. The later ones share a name. */
enum { TEXT_CHUNK_MAX = 1000 };
#define OTHER_TEXTS "... and others"

struct line_name {
    _Atomic bool is_disputed;
    const char *text;
};

uint32_t script_epoch = 1;
static _Atomic uint32_t function_count, text_chunk_count;

void script_start_epoch(void)
{
    script_epoch++;
    function_count = 0;
}

void script_note_runtime(enum script_runtime_kind kind, unsigned major, unsigned minor)
{
    definitions_write_fields(EXTENDED_SCRIPT_RUNTIME, (uint64_t[]){kind, major, minor}, 3, NULL, 0);
}

/* Many hosts name a chunk "scripts/init.lua" and leave the "@" out. */
static bool is_plain_name(const char *name, size_t size)
{
    return size > 0 && size < PLAIN_NAME_MAX && strcspn(name, " \t\r\n=(\"'{") == size;
}

static char *put_quoted(char *next, const char *text, size_t size)
{
    size_t shown = 0;
    while (shown < size && shown < QUOTED_TEXT_MAX && text[shown] != '\n' && text[shown] != '\r')
        shown++;
    next = mempcpy(stpcpy(next, "[string \""), text, shown);
    return stpcpy(next, shown < size ? "...\"]" : "\"]");
}

/* The name's own bytes come first, and its directory after them. */
static size_t fill_chunk(struct script_chunk *chunk, const char *name, size_t size)
{
    bool is_marked = *name == '@' || *name == '=';
    chunk->is_file = is_marked || is_plain_name(name, size);
    char *end = chunk->is_file ? mempcpy(chunk->file, name + is_marked, size - is_marked)
                               : put_quoted(chunk->file, name, size);
    char *directory = end + 1;
    if (chunk->is_file && chunk->file[0] != '/' && os_call(SYS_getcwd, directory, PATH_MAX) > 0)
        chunk->directory = output_require(memory_copy_text(directory));
    return (size_t)(directory - (char *)chunk);
}

static const struct script_chunk *add_chunk(uint64_t key, const char *name, size_t size)
{
    size_t capacity = sizeof(struct script_chunk) + 2 * PATH_MAX + 1;
    struct script_chunk *draft = output_require(memory_allocate(capacity));
    if (!draft)
        return NULL;
    draft->key = key;
    const struct script_chunk *chunk = script_table_add(key, draft, fill_chunk(draft, name, size));
    memory_free(draft, capacity);
    return chunk;
}

const struct script_chunk *script_chunk_of(const char *name)
{
    size_t size = strnlen(name, *name == '@' ? PATH_MAX : PLAIN_NAME_MAX);
    bool is_text = *name != '@' && *name != '=' && !is_plain_name(name, size);
    size_t telling = is_text && size > QUOTED_TEXT_MAX ? QUOTED_TEXT_MAX + 1 : size;
    uint64_t key = script_key_add_text(KEY_CHUNK, name, telling);
    const struct script_chunk *known = script_table_find(key);
    if (known)
        return known;
    if (!is_text || text_chunk_count < TEXT_CHUNK_MAX) {
        text_chunk_count += is_text;
        return add_chunk(key, name, size);
    }
    key = script_key_add_text(KEY_CHUNK, OTHER_TEXTS, strlen(OTHER_TEXTS));
    return script_table_find(key) ?: add_chunk(key, OTHER_TEXTS, strlen(OTHER_TEXTS));
}

static uint64_t line_key(enum script_key_seed seed, const struct script_chunk *chunk, uint32_t line)
{
    return script_key_add(script_key_add(seed, chunk->key), line);
}

void script_chunk_name_line(const struct script_chunk *chunk, uint32_t line, const char *name)
{
    uint64_t key = line_key(KEY_NAME, chunk, line);
    struct line_name *known = script_table_find(key);
    if (!known) {
        struct line_name first = {.text = *name ? output_require(memory_copy_text(name)) : NULL};
        known = script_table_add(key, &first, sizeof first);
    }
    if (known && strcmp(known->text ?: "", name) != 0)
        known->is_disputed = true;
}

struct script_function *script_function_at(const struct script_chunk *chunk, uint32_t line, uint64_t shape)
{
    if (!chunk)
        return NULL;
    uint64_t key = script_key_add(line_key(KEY_FUNCTION, chunk, line), shape);
    struct script_function *known = script_table_find(key);
    if (known)
        return known;
    const struct line_name *name = script_table_find(line_key(KEY_NAME, chunk, line));
    struct script_function function = {
        .chunk = chunk, .name = name && !name->is_disputed ? name->text : NULL, .line = line};
    return script_table_add(key, &function, sizeof function);
}

struct script_function *script_function_called(const struct script_chunk *chunk, uint32_t line,
                                               const char *name)
{
    if (!chunk)
        return NULL;
    uint64_t key = script_key_add_text(line_key(KEY_FUNCTION, chunk, line), name ?: "", strlen(name ?: ""));
    struct script_function *known = script_table_find(key);
    if (known)
        return known;
    struct script_function function = {
        .chunk = chunk, .name = name ? output_require(memory_copy_text(name)) : NULL, .line = line};
    return script_table_add(key, &function, sizeof function);
}

struct script_function *script_function_named(const char *name)
{
    uint64_t key = script_key_add_text(KEY_FUNCTION, name, strlen(name));
    return script_table_find(key)
               ?: script_table_add(key,
                                   &(struct script_function){.name = output_require(memory_copy_text(name))},
                                   sizeof(struct script_function));
}

static uint32_t id_in_epoch(uint64_t stored)
{
    return stored >> 32 == script_epoch ? (uint32_t)stored : 0;
}

static uint32_t keep_id(_Atomic uint64_t *stored, uint32_t id)
{
    *stored = (uint64_t)script_epoch << 32 | id;
    return id;
}

static bool write_text(uint32_t id, enum script_text which, const char *text)
{
    return !text ||
           definitions_write_fields(EXTENDED_SCRIPT_TEXT, (uint64_t[]){id, which}, 2, text, strlen(text));
}

uint32_t script_function_id(struct script_function *function)
{
    uint32_t id = function ? id_in_epoch(function->id) : 0;
    if (id || !function)
        return id;
    id = ++function_count;
    const struct script_chunk *chunk = function->chunk;
    const char *file = chunk ? chunk->file : "";
    bool written = definitions_write_fields(EXTENDED_SCRIPT_FUNCTION, (uint64_t[]){id, function->line}, 2,
                                            file, strlen(file)) &&
                   write_text(id, SCRIPT_TEXT_NAME, function->name) &&
                   write_text(id, SCRIPT_TEXT_DIRECTORY, chunk ? chunk->directory : NULL);
    return written ? keep_id(&function->id, id) : 0;
}

uint32_t script_frame(enum script_frame_kind kind, struct script_function *function, uint32_t line,
                      uint64_t number)
{
    uint64_t key =
        script_key_add(script_key_add(KEY_FRAME, (uintptr_t)function), (uint64_t)kind << 32 | line);
    _Atomic uint64_t *stored = script_table_add(script_key_add(key, number), &(uint64_t){0}, sizeof *stored);
    uint32_t id = stored ? id_in_epoch(*stored) : 0;
    if (id || !stored || !(id = frames_reserve()))
        return id;
    uint64_t fields[] = {id, kind, script_function_id(function), line, number};
    return definitions_write_fields(EXTENDED_SCRIPT_FRAME, fields, 5, NULL, 0) ? keep_id(stored, id) : 0;
}
