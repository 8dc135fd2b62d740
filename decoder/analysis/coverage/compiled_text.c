#include "decoder/analysis/coverage/compiled_text.h"

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/base/text.h"
#include "decoder/symbols/module_symbols.h"

enum { MAX_LINE = 1 << 20 };

/* Lines `first` to `end` of the compiled file, from 0, are the source's from `line` on. */
struct piece {
    uint32_t line, first, end;
};

struct held_text {
    const char *compiled;
    GPtrArray *lines; /* the compiled file's */
    GArray *pieces;
};

static void held_text_free(void *pointer)
{
    struct held_text *held = pointer;
    g_ptr_array_unref(held->lines);
    g_array_unref(held->pieces);
    g_free(held);
}

void compiled_texts_init(struct compiled_texts *texts, const struct source_paths *paths)
{
    *texts = (struct compiled_texts){paths, g_hash_table_new(NULL, NULL),
                                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, held_text_free)};
}

void compiled_texts_deinit(struct compiled_texts *texts)
{
    g_hash_table_unref(texts->modules);
    g_hash_table_unref(texts->by_path);
}

static const char *past_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* `#line 12 "name"`, `#line 12`, or the preprocessor's `# 12 "name"`. The caller frees the name, if any. */
static bool read_directive(const char *text, uint64_t *line, char **name)
{
    if (*(text = past_blanks(text)) != '#')
        return false;
    text = past_blanks(text + 1);
    if (g_str_has_prefix(text, "line"))
        text = past_blanks(text + strlen("line"));
    if (!g_ascii_isdigit(*text))
        return false;
    char *rest;
    *line = g_ascii_strtoull(text, &rest, 10);
    text = past_blanks(rest);
    const char *end = *text == '"' ? strchr(text + 1, '"') : NULL;
    *name = end ? g_strndup(text + 1, end - text - 1) : NULL;
    return true;
}

/* NULL where an earlier compiled file holds the source: two may have different versions of it. */
static struct held_text *holder_of(struct compiled_texts *texts, const char *recorded, const char *compiled,
                                   GPtrArray *lines)
{
    g_autofree char *path = coverage_map_path(texts->paths->source_maps, recorded);
    struct held_text *held = g_hash_table_lookup(texts->by_path, path);
    if (!held) {
        held = g_new(struct held_text, 1);
        *held = (struct held_text){compiled, g_ptr_array_ref(lines),
                                   g_array_new(false, false, sizeof(struct piece))};
        g_hash_table_insert(texts->by_path, g_steal_pointer(&path), held);
    }
    return held->lines == lines ? held : NULL;
}

static void read_compiled(struct compiled_texts *texts, const char *recorded, const char *directory)
{
    struct source_path path;
    struct error error;
    source_path_init(&path, texts->paths, recorded);
    const char *compiled = source_path_text(&path, texts->paths);
    source_path_deinit(&path);
    g_autoptr(GPtrArray) lines = text_read_lines(compiled, &error);
    struct held_text *held = NULL;
    struct piece *piece = NULL;
    for (uint32_t index = 0; lines && index < lines->len; index++) {
        g_autofree char *name = NULL;
        uint64_t line;
        if (!read_directive(lines->pdata[index], &line, &name)) {
            if (piece)
                piece->end++;
            continue;
        }
        if (name)
            held = holder_of(texts, names_path(symbols_names(texts->paths->symbols), directory, name),
                             compiled, lines);
        piece = NULL;
        if (held && line >= 1 && line <= MAX_LINE) {
            g_array_append_vals(held->pieces, &(struct piece){(uint32_t)line, index + 1, index + 1}, 1);
            piece = &g_array_index(held->pieces, struct piece, held->pieces->len - 1);
        }
    }
}

static void read_module(struct compiled_texts *texts, const struct module *module)
{
    struct debug_info *debug = symbols_module(texts->paths->symbols, module, true)->debug;
    for (uint32_t unit = 0; debug && unit < debug->units->len; unit++) {
        const char *directory, *recorded = debug_info_unit_source(debug, unit, &directory);
        if (recorded)
            read_compiled(texts, recorded, directory);
    }
}

GPtrArray *compiled_texts_find(struct compiled_texts *texts, const struct module *module, const char *path,
                               const char **compiled)
{
    if (g_hash_table_add(texts->modules, (void *)module))
        read_module(texts, module);
    const struct held_text *held = g_hash_table_lookup(texts->by_path, path);
    if (!held || held->pieces->len == 0)
        return NULL;
    GPtrArray *lines = g_ptr_array_new();
    for (guint index = 0; index < held->pieces->len; index++) {
        struct piece piece = g_array_index(held->pieces, struct piece, index);
        while (lines->len < piece.line - 1 + piece.end - piece.first)
            g_ptr_array_add(lines, (void *)"");
        for (uint32_t at = piece.first; at < piece.end; at++)
            lines->pdata[piece.line - 1 + at - piece.first] = held->lines->pdata[at];
    }
    *compiled = held->compiled;
    return lines;
}
