#include "decoder/analysis/coverage/compiled_text.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/report/html/page_data.h"

struct embedder {
    struct page *page;
    struct compiled_texts compiled;
    size_t free_bytes, left_out;
};

/* No less than json_string writes. */
static size_t size_in_json(const GPtrArray *lines)
{
    size_t size = 0;
    for (unsigned index = 0; index < lines->len; index++) {
        size += 3;
        for (const char *next = g_ptr_array_index(lines, index); *next; next++)
            size += *next == '<' || g_ascii_iscntrl(*next) ? 6
                    : *next == '"' || *next == '\\'        ? 2
                    : *next & 0x80                         ? 3
                                                           : 1;
    }
    return size;
}

static void write_text(struct embedder *embedder, const struct page_file *file)
{
    const struct profiles *whole = page_contents_whole(embedder->page->contents);
    const struct module *module = recording_module_at(whole->recording, file->module);
    struct json *json = &embedder->page->json;
    struct error error;
    const char *compiled = NULL;
    g_autoptr(GPtrArray) lines = text_read_lines(file->source, &error);
    if (!lines && module)
        lines = compiled_texts_find(&embedder->compiled, module, file->mapped, &compiled);
    size_t size = lines ? size_in_json(lines) : 0;
    if (!lines || size > embedder->free_bytes) {
        embedder->left_out += lines != NULL;
        json_string(json, "missing", lines ? "Its text was left out to keep the page small." : error.message);
        return;
    }
    embedder->free_bytes -= size;
    if (compiled)
        json_string(json, "compiled", compiled);
    if (symbols_source_changed(whole->symbols, module, compiled ? compiled : file->source))
        json_bool(json, "changed", true);
    json_begin_array(json, "lines");
    for (unsigned index = 0; index < lines->len; index++)
        json_string(json, NULL, g_ptr_array_index(lines, index));
    json_end_array(json);
}

void page_write_files(struct page *page, size_t free_bytes)
{
    struct embedder embedder = {page, .free_bytes = free_bytes};
    compiled_texts_init(&embedder.compiled, &page->files.paths);
    json_begin_array(&page->json, "files");
    for (unsigned index = 0; index < page->files.items->len; index++) {
        const struct page_file *file = &g_array_index(page->files.items, struct page_file, index);
        json_begin_object(&page->json, NULL);
        json_string(&page->json, "path", file->path);
        if (page->contents->with_sources)
            write_text(&embedder, file);
        else
            json_string(&page->json, "missing", "This page was made with --no-sources.");
        json_end_object(&page->json);
    }
    json_end_array(&page->json);
    compiled_texts_deinit(&embedder.compiled);
    if (embedder.left_out > 0)
        page_note_pruned(page, "The text of %s source file%s is left out; libtrace annotate FILE shows any.",
                         units_count((double)embedder.left_out).text,
                         units_plural((double)embedder.left_out));
}
