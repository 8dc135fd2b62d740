#include "decoder/read/scripts/script_collect.h"

#include "decoder/read/scripts/abort_reasons.h"
#include "decoder/read/scripts/image_scripts.h"
#include "decoder/read/scripts/script_collection.h"
#include "decoder/read/scripts/script_counts.h"
#include "decoder/read/scripts/traces.h"
#include "decoder/read/store/counters.h"
#include "recorder/base/varint.h"

static const char *keep_text(const struct image *image, char *text)
{
    const char *kept = interned_add_string(&image->recording->interned, text, strlen(text));
    g_free(text);
    return kept;
}

static struct script_function_counts *function_for(struct script_collection *collection,
                                                   const struct image *image,
                                                   const struct stored_lines *lines)
{
    const struct stored_function *stored = image_script_function(image, lines->function);
    if (!stored->file)
        return NULL;
    const char *source = stored->directory && g_path_is_absolute(stored->directory)
                             ? keep_text(image, g_canonicalize_filename(stored->file, stored->directory))
                             : stored->file;
    char *position = g_strdup_printf("%s\n%u\n%u\n%u", source, stored->line, (unsigned)lines->first_line,
                                     (unsigned)lines->line_count);
    struct script_function_counts *function = g_hash_table_lookup(collection->by_position, position);
    if (function) {
        g_free(position);
        return function;
    }
    function = g_new(struct script_function_counts, 1);
    *function = (struct script_function_counts){
        .file = stored->file,
        .source = source,
        .name = stored->name ?: keep_text(image, g_strdup_printf("function at line %u", stored->line)),
        .line = stored->line,
        .lines = g_array_new(false, false, sizeof(struct script_line)),
    };
    g_hash_table_insert(collection->by_position, position, function);
    g_ptr_array_add(collection->functions, function);
    return function;
}

/* A line that ran is listed even if the bitmap lacks it. */
static void add_counts(struct script_function_counts *function, const struct stored_lines *lines,
                       const uint64_t *counters)
{
    size_t bitmap_size;
    const uint8_t *bitmap = g_bytes_get_data(lines->bitmap, &bitmap_size);
    GArray *known = function->lines;
    function->calls += counters[0];
    for (uint32_t i = 0, at = 0; i < lines->line_count; i++) {
        struct script_line line = {(uint32_t)lines->first_line + i, counters[1 + i]};
        if (!line.count && !(i / 8 < bitmap_size && bitmap[i / 8] >> i % 8 & 1))
            continue;
        while (at < known->len && g_array_index(known, struct script_line, at).line < line.line)
            at++;
        if (at < known->len && g_array_index(known, struct script_line, at).line == line.line)
            g_array_index(known, struct script_line, at).count += line.count;
        else
            g_array_insert_val(known, at, line);
    }
}

static void add_region(struct script_collection *collection, const struct image *image,
                       const struct region *region)
{
    const GArray *all = image_scripts(image)->lines;
    g_autofree uint64_t *counters = all ? image_read_counters(image, region) : NULL;
    uint64_t size = region->size / sizeof *counters;
    for (unsigned i = 0; counters && i < all->len; i++) {
        const struct stored_lines *lines = &g_array_index(all, struct stored_lines, i);
        if (lines->region != region->labels[0])
            continue;
        bool fits = lines->counter < size && lines->line_count < size - lines->counter &&
                    lines->first_line <= UINT32_MAX - lines->line_count;
        struct script_function_counts *function = fits ? function_for(collection, image, lines) : NULL;
        if (function)
            add_counts(function, lines, counters + lines->counter);
        else
            recording_add_damage(image->recording, "%s: the counts of a script's function cannot be placed",
                                 image->path);
    }
}

static struct trace_position position_of(const struct image *image, uint64_t function_id, uint64_t line)
{
    const struct stored_function *function = image_script_function(image, function_id);
    return (struct trace_position){function->name, function->file, (uint32_t)line};
}

static struct trace_event event_of(const struct image *image, const struct stored_trace *trace)
{
    struct trace_event event = {
        .time = image_time(image, trace->ticks),
        .process = image->process,
        .ending = trace->outcome == TRACE_FINISHED  ? TRACE_ENDED_COMPILED
                  : trace->outcome == TRACE_ABORTED ? TRACE_ENDED_ABORTED
                                                    : TRACE_ENDED_FLUSH,
        .number = (uint32_t)trace->number,
        .parent = (uint32_t)trace->parent,
        .exit = (int32_t)zigzag_decode(trace->exit),
        .start = position_of(image, trace->function, trace->line),
    };
    if (event.ending == TRACE_ENDED_ABORTED) {
        g_autofree char *reason =
            abort_reason_text(trace->abort_code, trace->abort_number, trace->abort_text ?: "");
        event.abort = position_of(image, trace->abort_function, trace->abort_line);
        event.abort_reason = interned_add_string(&image->recording->interned, reason, strlen(reason));
    }
    return event;
}

static void add_traces(GArray *events, const struct image *image)
{
    const GArray *traces = image_scripts(image)->traces;
    for (unsigned i = 0; traces && i < traces->len; i++) {
        const struct stored_trace *trace = &g_array_index(traces, struct stored_trace, i);
        struct trace_event event = event_of(image, trace);
        if (trace->outcome <= TRACE_FLUSHED && event.time >= image_reset_time(image))
            g_array_append_val(events, event);
    }
}

void scripts_collect(const struct image *image, void *collection)
{
    struct script_collection *wanted = collection;
    for (unsigned i = 0; wanted->functions && i < image->regions->len; i++) {
        /* A copy: reading the counters of a running process may list its regions anew. */
        struct region region = g_array_index(image->regions, struct region, i);
        if (region.kind == REGION_SCRIPT_COUNTERS)
            add_region(wanted, image, &region);
    }
    if (wanted->traces)
        add_traces(wanted->traces, image);
}
