#include "decoder/report/html/html_report.h"

#include "decoder/base/units.h"
#include "decoder/report/caveats.h"
#include "decoder/report/html/page_data.h"
#include "decoder/report/running_report.h"

enum { DATA_MAX_SIZE = 9000000, MAX_PROCESSES = 500 };

extern const char html_script[], html_style[], html_notices[];

static void write_process(struct json *json, const struct process *process)
{
    json_begin_object(json, NULL);
    json_unsigned(json, "pid", process->pid);
    json_string(json, "command", process->command ? process->command : "");
    json_string(json, "ended", process_ending_name(process->ended));
    json_signed(json, "status", process->status);
    json_unsigned(json, "start", process->start_time);
    json_unsigned(json, "end", process->end_time);
    json_end_object(json);
}

static void write_run(struct page *page, const char *key, const struct recording *recording)
{
    struct json *json = &page->json;
    json_begin_object(json, key);
    json_string(json, "name", recording->name);
    json_unsigned(json, "startedMs", recording->start_wall_ns / 1000000);
    json_unsigned(json, "duration", recording->duration_ns);
    json_bool(json, "hasTimes", recording->has_times);
    json_unsigned(json, "threadCount", recording->threads->len);
    json_unsigned(json, "processCount", recording->processes->len);
    json_begin_array(json, "processes");
    for (uint32_t index = 0; index < MIN(recording->processes->len, MAX_PROCESSES); index++)
        write_process(json, recording_process(recording, index));
    json_end_array(json);
    caveats_json(json, &recording->problems);
    json_end_object(json);
    if (recording->processes->len > MAX_PROCESSES)
        page_note_pruned(page, "The first %d of %s processes are listed; the figures cover all.",
                         MAX_PROCESSES, units_count(recording->processes->len).text);
}

static void write_data(const struct page_contents *contents, FILE *out)
{
    struct page page = {contents, json_to(out), .pruned = g_ptr_array_new_with_free_func(g_free)};
    page_frames_init(&page.frames, contents->profiles->symbols);
    json_begin_object(&page.json, NULL);
    page_write_heap(&page);
    page_write_leaks(&page);
    running_json(&page.json, profiles_running(contents->profiles));
    page_write_calls(&page);
    page_write_jit(&page);
    page_write_coverage(&page);
    page_frames_write(&page.frames, &page.json);
    size_t used = (size_t)ftell(out);
    page_write_files(&page, used < DATA_MAX_SIZE ? DATA_MAX_SIZE - used : 0);

    /* Last, as looking names up may have found problems. */
    write_run(&page, "run", contents->profiles->recording);
    if (contents->baseline)
        write_run(&page, "baseline", contents->baseline->recording);
    json_begin_array(&page.json, "pruned");
    for (unsigned index = 0; index < page.pruned->len; index++)
        json_string(&page.json, NULL, g_ptr_array_index(page.pruned, index));
    json_end_array(&page.json);
    json_string(&page.json, "narrowing", contents->narrowing);
    json_string(&page.json, "version", LIBTRACE_VERSION);
    json_string(&page.json, "notices", html_notices);
    json_end_object(&page.json);
    page_frames_deinit(&page.frames);
    g_ptr_array_unref(page.pruned);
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
    /* In memory first: the size so far decides how much source text fits, and `out` may be a pipe. */
    char *data = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&data, &size);
    if (!memory)
        g_error("out of memory");
    write_data(contents, memory);
    fclose(memory);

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
