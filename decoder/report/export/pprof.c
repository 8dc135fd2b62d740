/* A gzipped protocol buffer. Messages that follow each other merge into one, with their lists joined, so the
 * profile is written as many small ones, each as soon as it is known. */
#include <zlib.h>

#include "decoder/base/out_of_memory.h"
#include "decoder/base/text.h"
#include "decoder/report/export/exports.h"
#include "pprof.pb-c.h"

enum {
    HEAP_MEASURES = 10,
    SCAN_MEASURES = 6, /* the last of those */
    CALL_MEASURES = 2,
    CHUNK_SIZE = 1 << 16,
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8
};

struct writer {
    FILE *out;
    z_stream zip;
    GByteArray *pending;
    const struct interned *interned;
    struct symbols *symbols;
    GHashTable *texts;              /* as the target has it -> its index + 1 */
    GHashTable *modules;            /* path -> id */
    struct number_map functions;    /* name_text << 32 | file_text -> id */
    struct number_map location_ids; /* location << 1 | whether it stands for a whole function -> id */
    GArray *stack;                  /* uint64_t: location ids */
    int64_t values[HEAP_MEASURES + CALL_MEASURES];
    size_t value_count;
};

static void compress_pending(struct writer *writer, int flush)
{
    g_autofree uint8_t *chunk = g_malloc(CHUNK_SIZE);
    writer->zip.next_in = writer->pending->data;
    writer->zip.avail_in = writer->pending->len;
    do {
        writer->zip.next_out = chunk;
        writer->zip.avail_out = CHUNK_SIZE;
        deflate(&writer->zip, flush);
        fwrite(chunk, 1, CHUNK_SIZE - writer->zip.avail_out, writer->out);
    } while (writer->zip.avail_out == 0);
    g_byte_array_set_size(writer->pending, 0);
}

static void write_part(struct writer *writer, const Pprof__Profile *part)
{
    size_t used = writer->pending->len;
    g_byte_array_set_size(writer->pending, used + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, writer->pending->data + used);
    if (writer->pending->len >= CHUNK_SIZE)
        compress_pending(writer, Z_NO_FLUSH);
}

#define WRITE_ITEM(writer, list, item)              \
    do {                                            \
        __typeof__(&*(item)) only = (item);         \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        part.n_##list = 1;                          \
        part.list = &only;                          \
        write_part(writer, &part);                  \
    } while (0)

/* pprof prints names as they are, so they are made printable here. */
static int64_t text_index(struct writer *writer, const char *text)
{
    text = text ? text : "";
    size_t stored = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->texts, text));
    if (!stored) {
        stored = g_hash_table_size(writer->texts) + 1;
        g_hash_table_insert(writer->texts, g_strdup(text), GSIZE_TO_POINTER(stored));
        g_autofree char *printable = text_printable(text);
        WRITE_ITEM(writer, texts, printable);
    }
    return (int64_t)stored - 1;
}

static uint64_t module_id(struct writer *writer, const char *path)
{
    Pprof__Module module = PPROF__MODULE__INIT;
    if (!path || (module.id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->modules, path))))
        return module.id;
    module.id = g_hash_table_size(writer->modules) + 1;
    module.end_address = INT64_MAX;
    module.path_text = text_index(writer, path);
    /* Or pprof would look the addresses up again, in whatever file has that path now. */
    module.has_functions = module.has_files = module.has_lines = module.has_inlined_frames = true;
    g_hash_table_insert(writer->modules, (gpointer)path, GSIZE_TO_POINTER(module.id));
    WRITE_ITEM(writer, modules, &module);
    return module.id;
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name_text = text_index(writer, frame->function);
    function.file_text = text_index(writer, frame->file);
    uint64_t key = (uint64_t)function.name_text << 32 | (uint64_t)function.file_text;
    if ((function.id = number_map_get(&writer->functions, key)))
        return function.id;
    function.id = writer->functions.count + 1;
    function.first_line = frame->function_line;
    number_map_put(&writer->functions, key, (uint32_t)function.id);
    WRITE_ITEM(writer, functions, &function);
    return function.id;
}

static void write_location(struct writer *writer, uint64_t id, struct frames frames)
{
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, frames.count);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, frames.count);
    for (size_t index = 0; index < frames.count; index++) {
        pprof__line__init(pointers[index] = &lines[index]);
        lines[index].function_id = function_id(writer, &frames.items[index]);
        lines[index].line = frames.items[index].line;
    }
    Pprof__Location entry = PPROF__LOCATION__INIT;
    entry.id = id;
    entry.module_id = module_id(writer, frames.items[0].module);
    entry.address = frames.items[0].address;
    entry.n_lines = frames.count;
    entry.lines = pointers;
    WRITE_ITEM(writer, locations, &entry);
}

/* `definition` is given for the frame of a call, and NULL for one of a heap stack. */
static void push_location(struct writer *writer, uint32_t location, const struct frame *definition)
{
    uint64_t key = (uint64_t)location << 1 | (definition != NULL);
    uint64_t id = number_map_get(&writer->location_ids, key);
    if (!id) {
        id = writer->location_ids.count + 1;
        number_map_put(&writer->location_ids, key, (uint32_t)id);
        write_location(writer, id,
                       definition
                           ? (struct frames){definition, 1}
                           : symbols_frames(writer->symbols, interned_location(writer->interned, location)));
    }
    g_array_append_val(writer->stack, id);
}

static void write_sample(struct writer *writer)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_ids = writer->stack->len;
    sample.location_ids = (uint64_t *)writer->stack->data;
    sample.n_values = writer->value_count;
    sample.values = writer->values;
    WRITE_ITEM(writer, samples, &sample);
    g_array_set_size(writer->stack, 0);
    memset(writer->values, 0, sizeof writer->values);
}

static void write_measure(struct writer *writer, const char *name, const char *unit)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name_text = text_index(writer, name);
    measure.unit_text = text_index(writer, unit);
    WRITE_ITEM(writer, measures, &measure);
    writer->value_count++;
}

static void write_heap(struct writer *writer, const struct heap_profile *heap)
{
    export_prepare_frames(heap);
    struct stack_ends ends;
    export_stack_ends_init(&ends, heap);
    double remainders[HEAP_MEASURES] = {0};
    size_t count = HEAP_MEASURES - (heap_profile_is_scanned(heap) ? 0 : SCAN_MEASURES);
    for (uint32_t index = 0; index < heap->sites->len; index++) {
        const struct heap_site *site = heap_profile_site(heap, index);
        const struct heap_cost *cost = &site->cost;
        const double values[HEAP_MEASURES] = {cost->allocations,     cost->bytes,          cost->live_blocks,
                                              cost->live_bytes,      cost->lost_blocks,    cost->lost_bytes,
                                              cost->indirect_blocks, cost->indirect_bytes, cost->held_blocks,
                                              cost->held_bytes};
        bool any = false;
        for (size_t measure = 0; measure < count; measure++)
            any |= (writer->values[measure] = export_round(values[measure], &remainders[measure])) != 0;
        if (!any)
            continue;
        uint32_t stack = site->stack;
        do
            push_location(writer, interned_stack(writer->interned, stack).location, NULL);
        while ((stack = stack_ends_next(&ends, site->stack, stack)));
        write_sample(writer);
    }
    stack_ends_deinit(&ends);
}

static void write_calls(struct writer *writer, const struct call_profile *calls)
{
    for (uint32_t index = 1; index < calls->nodes->len; index++) {
        const struct call_figures *figures = &call_profile_node(calls, index)->figures;
        if (!figures->calls && !figures->self_ns)
            continue;
        writer->values[writer->value_count - CALL_MEASURES] = (int64_t)figures->calls;
        writer->values[writer->value_count - CALL_MEASURES + 1] = (int64_t)figures->self_ns;
        for (uint32_t node = index; node; node = call_profile_node(calls, node)->parent) {
            const struct call_function *function =
                call_profile_function(calls, call_profile_node(calls, node)->function);
            push_location(writer, function->location, function->definition);
        }
        write_sample(writer);
    }
}

static void write_measures(struct writer *writer, const struct heap_profile *heap, bool has_calls)
{
    text_index(writer, "");
    if (heap) {
        write_measure(writer, "alloc_objects", "count");
        write_measure(writer, "alloc_space", "bytes");
        write_measure(writer, "inuse_objects", "count");
        write_measure(writer, "inuse_space", "bytes");
    }
    if (heap && heap_profile_is_scanned(heap)) {
        write_measure(writer, "lost_objects", "count");
        write_measure(writer, "lost_space", "bytes");
        write_measure(writer, "indirect_objects", "count");
        write_measure(writer, "indirect_space", "bytes");
        write_measure(writer, "held_objects", "count");
        write_measure(writer, "held_space", "bytes");
    }
    if (has_calls) {
        write_measure(writer, "calls", "count");
        write_measure(writer, "time", "nanoseconds");
    }
}

static void write_description(struct writer *writer, const struct recording *recording, const char *measure)
{
    const GPtrArray *problems = recording->problems.texts;
    g_autofree int64_t *comments = g_new(int64_t, problems->len);
    for (size_t index = 0; index < problems->len; index++)
        comments[index] = text_index(writer, g_ptr_array_index(problems, index));
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.start_ns = (int64_t)recording->start_wall_ns;
    part.duration_ns = recording->has_times ? (int64_t)recording->duration_ns : 0;
    part.n_comment_texts = problems->len;
    part.comment_texts = comments;
    part.default_measure_text = text_index(writer, measure);
    write_part(writer, &part);
}

void export_pprof(FILE *out, const struct heap_profile *heap, const struct call_profile *calls)
{
    const struct recording *recording = heap ? heap->recording : calls->recording;
    struct writer writer = {.out = out,
                            .pending = g_byte_array_new(),
                            .interned = &recording->interned,
                            .symbols = heap ? heap->symbols : calls->symbols,
                            .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            .modules = g_hash_table_new(NULL, NULL),
                            .stack = g_array_new(false, false, sizeof(uint64_t))};
    if (deflateInit2(&writer.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        out_of_memory();
    write_measures(&writer, heap, calls);
    if (heap)
        write_heap(&writer, heap);
    if (calls)
        write_calls(&writer, calls);
    write_description(&writer, recording, heap ? "inuse_space" : "time");
    compress_pending(&writer, Z_FINISH);
    deflateEnd(&writer.zip);
    g_byte_array_unref(writer.pending);
    g_hash_table_unref(writer.texts);
    g_hash_table_unref(writer.modules);
    number_map_deinit(&writer.functions);
    number_map_deinit(&writer.location_ids);
    g_array_unref(writer.stack);
}
