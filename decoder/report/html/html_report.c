#include "decoder/report/html/html_report.h"

#include "decoder/report/html/page_data.h"
#include "decoder/report/running_report.h"

/* Of the JSON, which leaves room for the script in 10 MB; and of its figures, which leaves room for text. */
enum { DATA_MAX_SIZE = 9200000, FIGURES_MAX_SIZE = 7000000, MAX_CUT = 64 };

/* For what is written after the sources' text: a file's path and remarks, and the processes and problems. */
enum { BYTES_PER_FILE = 300, CLOSING_BYTES = 500000 };

extern const char html_script[], html_style[], html_notices[];

static struct page_limits limits_divided(uint32_t divisor)
{
    return (struct page_limits){.nodes = MAX(24000 / divisor, 50),
                                .rows = MAX(3000 / divisor, 60),
                                .changes = 160000 / divisor,
                                .counts = 500000 / divisor};
}

static void write_scope(struct page *page)
{
    const struct scope_choice choice = page->scope->choice;
    struct json *json = &page->json;
    json_begin_object(json, NULL);
    if (choice.process != NO_PROCESS)
        json_unsigned(json, "process", choice.process);
    if (choice.thread != NO_THREAD) {
        const struct thread *thread = recording_thread(page->scope->profiles.recording, choice.thread);
        json_unsigned(json, "tid", thread->tid);
        json_string(json, "threadName", thread->name);
    }
    page_write_heap(page);
    page_write_leaks(page);
    page_write_resident(page);
    running_json(json, profiles_running(&page->scope->profiles));
    page_write_calls(page);
    page_write_slow(page);
    page_write_jit(page);
    page_write_coverage(page);
    page_write_own_problems(page, &page->scope->problems);
    page_write_pruned(page);
    json_end_object(json);
}

/* The processes and threads together get about twice what the whole run does. */
static void write_scopes(struct page *page, uint32_t cut)
{
    const GPtrArray *scopes = page->contents->scopes;
    json_begin_array(&page->json, "scopes");
    for (guint index = 0; index < scopes->len; index++) {
        page->scope = scopes->pdata[index];
        page->limits = limits_divided(index == 0 ? cut : cut * MAX(scopes->len / 2, 2));
        write_scope(page);
    }
    json_end_array(&page->json);
    page->limits = limits_divided(cut);
}

/* Every limit is divided by `cut`. Fails if the figures are still too large. */
static bool write_data(struct page *page, uint32_t cut)
{
    struct json *json = &page->json;
    json_begin_object(json, NULL);
    write_scopes(page, cut);
    page_write_comparisons(page);
    page_frames_write(&page->frames, json);
    size_t used = (size_t)ftell(json->out) + (size_t)BYTES_PER_FILE * page->files.items->len;
    if (used > FIGURES_MAX_SIZE && cut < MAX_CUT)
        return false;
    page_write_files(page, DATA_MAX_SIZE - MIN(used + CLOSING_BYTES, DATA_MAX_SIZE));

    /* Last, as looking names up may have found problems. */
    page_write_runs(page);
    page_write_pruned(page);
    json_string(json, "narrowing", page->contents->narrowing);
    json_string(json, "version", LIBTRACE_VERSION);
    json_string(json, "notices", html_notices);
    json_end_object(json);
    return true;
}

/* In memory: the size so far decides how much fits, and the page may go to a pipe. NULL as for write_data. */
static char *data_of(const struct page_contents *contents, uint32_t cut)
{
    char *data = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&data, &size);
    if (!memory)
        g_error("out of memory");
    struct page page = {contents, .json = json_to(memory), .pruned = g_ptr_array_new_with_free_func(g_free)};
    page_files_init(&page.files, page_contents_whole(contents), contents->source_maps);
    page_frames_init(&page.frames, page_contents_whole(contents)->symbols, &page.files);
    bool fits = write_data(&page, cut);
    page_frames_deinit(&page.frames);
    page_files_deinit(&page.files);
    g_ptr_array_unref(page.pruned);
    fclose(memory);
    if (!fits)
        g_clear_pointer(&data, free);
    return data;
}

/* The page's policy lets this one script run, and lets nothing be fetched. */
static char *script_digest(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const uint8_t *)html_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void html_report_write(const struct page_contents *contents, FILE *out)
{
    char *data = NULL;
    for (uint32_t cut = 1; !data; cut *= 2)
        data = data_of(contents, cut);

    g_autofree char *digest = script_digest();
    fprintf(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<link rel=\"icon\" href=\"data:,\">\n<title>libtrace</title>\n<style>%s</style>\n</head>\n<body>\n"
        "<noscript>This report draws itself with JavaScript, and needs no network.</noscript>\n"
        "<script type=\"application/json\" id=\"data\">%s</script>\n<script>%s</script>\n</body>\n</html>\n",
        digest, html_style, data, html_script);
    free(data);
}
