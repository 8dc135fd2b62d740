#include "decoder/read/native/stack_decode.h"

#include <inttypes.h>

#include "recorder/format/stack_records.h"

struct frame_record {
    uint32_t id, module;
    uint64_t address;
    bool is_return;
};

struct run_record {
    uint32_t id, parent, count;
    size_t first_frame; /* in run_frames */
};

struct module_record {
    uint32_t id;
    struct cursor path, build_id;
    uint64_t content_hash;
};

static bool read_id(struct cursor *cursor, uint32_t *id)
{
    uint64_t value;
    if (!cursor_read_varint(cursor, &value) || value > DEFINITION_ID_MAX)
        return false;
    *id = (uint32_t)value;
    return true;
}

static bool read_frame(uint8_t tag, struct cursor *cursor, struct frame_record *frame)
{
    frame->is_return = tag == TAG_RETURN_FRAME;
    if (read_id(cursor, &frame->id) && frame->id && read_id(cursor, &frame->module) &&
        cursor_read_varint(cursor, &frame->address))
        return true;
    error_at(cursor, "a frame's definition is cut short or has a bad id");
    return false;
}

static bool read_run(struct cursor *cursor, struct run_record *run, uint32_t frames[STACK_RUN_MAX])
{
    uint32_t distance = 0;
    bool intact = read_id(cursor, &run->id) && read_id(cursor, &distance) && distance > 0 &&
                  distance <= run->id && read_id(cursor, &run->count) && run->count <= STACK_RUN_MAX;
    for (uint32_t i = 0; intact && i < run->count; i++)
        intact = read_id(cursor, &frames[i]);
    if (intact)
        run->parent = run->id - distance;
    else
        error_at(cursor, "a stack's definition is cut short or has a bad id");
    return intact;
}

static bool read_module(struct cursor *payload, struct module_record *module)
{
    if (read_id(payload, &module->id) && module->id && cursor_read_counted(payload, &module->path) &&
        cursor_read_counted(payload, &module->build_id) &&
        cursor_left(&module->build_id) <= BUILD_ID_MAX_SIZE &&
        cursor_read_varint(payload, &module->content_hash))
        return true;
    error_at(payload, "a module's definition is cut short or has a bad id");
    return false;
}

static bool is_frame_tag(uint8_t tag)
{
    return tag == TAG_RETURN_FRAME || tag == TAG_EXACT_FRAME;
}

static bool refuse_tag(uint8_t tag, const struct cursor *cursor)
{
    return error_at(cursor, "unknown definition record 0x%02x", tag);
}

static void id_table_reserve(struct id_table *table, uint64_t highest_id, size_t definition_count)
{
    table->dense_count = MIN(highest_id, 2 * definition_count + 1024) + 1;
    table->dense = g_new0(uint32_t, table->dense_count);
    for (size_t i = 0; i < table->sparse.capacity; i++) {
        struct number_map_slot slot = table->sparse.slots[i];
        if (slot.value && slot.key < table->dense_count)
            table->dense[slot.key] = slot.value;
    }
}

static void id_table_set(struct id_table *table, uint32_t id, uint32_t number)
{
    if (id < table->dense_count)
        table->dense[id] = number;
    else if (number)
        number_map_put(&table->sparse, id, number);
}

static void id_table_deinit(struct id_table *table)
{
    g_free(table->dense);
    number_map_deinit(&table->sparse);
}

void stack_decoder_init(struct stack_decoder *decoder, struct places *places)
{
    *decoder = (struct stack_decoder){
        .places = places,
        .modules = g_hash_table_new(NULL, NULL),
        .frame_records = g_array_new(false, false, sizeof(struct frame_record)),
        .run_records = g_array_new(false, false, sizeof(struct run_record)),
        .run_frames = g_array_new(false, false, sizeof(uint32_t)),
    };
}

static void drop_records(struct stack_decoder *decoder)
{
    g_clear_pointer(&decoder->frame_records, g_array_unref);
    g_clear_pointer(&decoder->run_records, g_array_unref);
    g_clear_pointer(&decoder->run_frames, g_array_unref);
}

void stack_decoder_deinit(struct stack_decoder *decoder)
{
    drop_records(decoder);
    g_clear_pointer(&decoder->modules, g_hash_table_unref);
    id_table_deinit(&decoder->locations);
    id_table_deinit(&decoder->stacks);
}

bool stack_decode_record(struct stack_decoder *decoder, uint8_t tag, struct cursor *cursor)
{
    if (is_frame_tag(tag)) {
        struct frame_record frame;
        if (!read_frame(tag, cursor, &frame))
            return false;
        g_array_append_val(decoder->frame_records, frame);
        return true;
    }
    if (tag != TAG_STACKS)
        return refuse_tag(tag, cursor);
    struct run_record run = {.first_frame = decoder->run_frames->len};
    uint32_t frames[STACK_RUN_MAX];
    if (!read_run(cursor, &run, frames))
        return false;
    g_array_append_val(decoder->run_records, run);
    g_array_append_vals(decoder->run_frames, frames, run.count);
    return true;
}

bool stack_decode_extended(struct stack_decoder *decoder, uint64_t kind, struct cursor *payload)
{
    struct module_record record;
    if (kind != EXTENDED_MODULE)
        return true;
    if (!read_module(payload, &record))
        return false;
    char *path = g_strndup((const char *)record.path.next, cursor_left(&record.path));
    struct module module = {
        .path = path,
        .build_id_size = (uint8_t)cursor_left(&record.build_id),
        .content_hash = record.content_hash,
    };
    cursor_read(&record.build_id, module.build_id, module.build_id_size);
    g_hash_table_insert(decoder->modules, GUINT_TO_POINTER(record.id),
                        (void *)places_add_module(decoder->places, &module));
    g_free(path);
    return true;
}

void stack_decoder_define_frame(struct stack_decoder *decoder, uint32_t frame,
                                const struct location *location)
{
    if (frame)
        id_table_set(&decoder->locations, frame, places_add_location(decoder->places, location));
}

const struct module *stack_decoder_module(const struct stack_decoder *decoder, uint64_t module)
{
    return module > DEFINITION_ID_MAX ? NULL
                                      : g_hash_table_lookup(decoder->modules, GUINT_TO_POINTER(module));
}

static void place_frames(struct stack_decoder *decoder, frame_namer *namer, void *context)
{
    const struct frame_record *frames = (const void *)decoder->frame_records->data;
    size_t count = decoder->frame_records->len;
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, frames[i].id);
    id_table_reserve(&decoder->locations, highest, count);

    for (size_t i = 0; i < count; i++) {
        struct location location = {
            .kind = LOCATION_NATIVE,
            .module = stack_decoder_module(decoder, frames[i].module),
            .address = frames[i].address,
            .is_return = frames[i].is_return,
        };
        if (!frames[i].module && namer)
            namer(context, &location);
        decoder->undefined += frames[i].module && !location.module;
        stack_decoder_define_frame(decoder, frames[i].id, &location);
    }
}

static void place_run(struct stack_decoder *decoder, const struct run_record *run)
{
    uint32_t stack = stack_decoder_stack(decoder, run->parent);
    decoder->undefined += run->parent && !stack;
    for (uint32_t i = 0; i < run->count; i++) {
        uint32_t frame = g_array_index(decoder->run_frames, uint32_t, run->first_frame + i);
        uint32_t location = stack_decoder_location(decoder, frame);
        decoder->undefined += frame && !location;
        stack = places_add_stack(decoder->places, stack, location);
        id_table_set(&decoder->stacks, run->id + i, stack);
    }
}

static int compare_runs(const void *first, const void *second)
{
    const struct run_record *a = first, *b = second;
    return (a->id > b->id) - (a->id < b->id);
}

/* A parent has a lower id than its children, so in order of id each run finds its parent placed. */
static void place_stacks(struct stack_decoder *decoder)
{
    GArray *runs = decoder->run_records;
    g_array_sort(runs, compare_runs);
    uint32_t highest = runs->len ? g_array_index(runs, struct run_record, runs->len - 1).id : 0;
    id_table_reserve(&decoder->stacks, highest + STACK_RUN_MAX, decoder->run_frames->len);
    for (size_t i = 0; i < runs->len; i++)
        place_run(decoder, &g_array_index(runs, struct run_record, i));
}

void stack_decoder_finish(struct stack_decoder *decoder, frame_namer *namer, void *context)
{
    place_frames(decoder, namer, context);
    place_stacks(decoder);
    drop_records(decoder);
}

bool stack_describe_record(uint8_t tag, struct cursor *cursor, GString *text)
{
    if (is_frame_tag(tag)) {
        struct frame_record frame;
        if (!read_frame(tag, cursor, &frame))
            return false;
        g_string_append_printf(text, "frame %" PRIu32 " module=%" PRIu32 " %s=0x%" PRIx64, frame.id,
                               frame.module, frame.is_return ? "return" : "address", frame.address);
        return true;
    }
    if (tag != TAG_STACKS)
        return refuse_tag(tag, cursor);
    struct run_record run;
    uint32_t frames[STACK_RUN_MAX];
    if (!read_run(cursor, &run, frames))
        return false;
    g_string_append_printf(text, "stacks %" PRIu32 " parent=%" PRIu32 " frames=", run.id, run.parent);
    for (uint32_t i = 0; i < run.count; i++)
        g_string_append_printf(text, "%s%" PRIu32, i ? "," : "", frames[i]);
    return true;
}

bool stack_describe_extended(uint64_t kind, struct cursor *payload, GString *text)
{
    struct module_record module;
    if (kind != EXTENDED_MODULE) {
        g_string_append_printf(text, "unknown kind=%" PRIu64, kind);
        return true;
    }
    if (!read_module(payload, &module))
        return false;
    g_string_append_printf(text, "module %" PRIu32 " path=%.*s", module.id, (int)cursor_left(&module.path),
                           (const char *)module.path.next);
    if (module.content_hash)
        g_string_append_printf(text, " hash=%016" PRIx64, module.content_hash);
    if (cursor_left(&module.build_id))
        g_string_append(text, " build_id=");
    for (uint8_t byte; cursor_read(&module.build_id, &byte, 1);)
        g_string_append_printf(text, "%02x", byte);
    return true;
}
