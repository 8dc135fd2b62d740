#include "decoder/base/units.h"
#include "decoder/report/html/page_data.h"

static void write_position(struct page *page, const char *key, const struct trace_position *position)
{
    json_begin_object(&page->json, key);
    json_signed(&page->json, "file", page_files_use(&page->files, position->file, NULL));
    json_unsigned(&page->json, "line", position->line);
    json_end_object(&page->json);
}

void page_write_jit(struct page *page)
{
    const struct jit_profile *profile = page->scope->profiles.jit;
    struct json *json = &page->json;
    if (!profile || profile->events->len == 0) {
        json_null(json, "jit");
        return;
    }
    json_begin_object(json, "jit");
    json_unsigned(json, "compiled", profile->compiled);
    json_unsigned(json, "aborted", profile->aborted);
    json_unsigned(json, "flushes", profile->flushes);
    json_begin_array(json, "sites");
    for (unsigned index = 0; index < MIN(profile->sites->len, page->limits.rows); index++) {
        const struct jit_abort_site *site = &g_array_index(profile->sites, struct jit_abort_site, index);
        json_begin_object(json, NULL);
        write_position(page, "place", &site->position);
        write_position(page, "start", &site->start);
        json_string(json, "reason", site->reason ? site->reason : "unknown");
        json_unsigned(json, "aborts", site->aborts);
        json_bool(json, "compiledLater", site->compiled_later);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    if (profile->sites->len > page->limits.rows)
        page_note_pruned(page, "The JIT's table has the %s of %s places that abort most.",
                         units_count(page->limits.rows).text, units_count(profile->sites->len).text);
}
