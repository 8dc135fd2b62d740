#include "decoder/read/stacks/stack_decode.h"

#include <inttypes.h>

#include "decoder/base/compare.h"
#include "recorder/base/varint.h"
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

struct block_state {
    uint32_t stacks_end;
};

static bool read_id(struct cursor *cursor, uint32_t *id)
{
    uint64_t value;
    if (!cursor_read_varint(cursor, &value) || value > DEFINITION_ID_MAX)
        return false;
    *id = (uint32_t)value;
    return true;
}

static struct stack_decoder *decoder_of(const struct image *image)
{
    struct stack_decoder *decoder = image->families[FAMILY_STACK];
    if (!decoder->modules) {
        decoder->modules = g_hash_table_new(NULL, NULL);
        decoder->frame_records = g_array_new(false, false, sizeof(struct frame_record));
        decoder->run_records = g_array_new(false, false, sizeof(struct run_record));
        decoder->run_frames = g_array_new(false, false, sizeof(uint32_t));
    }
    return decoder;
}

static bool decode_frame(struct block_decoder *block, bool is_return)
{
    struct cursor *cursor = &block->cursor;
    struct frame_record frame = {.is_return = is_return};
    if (!read_id(cursor, &frame.id) || !frame.id || !read_id(cursor, &frame.module) ||
        !cursor_read_varint(cursor, &frame.address))
        return error_at(cursor, "a frame's definition is cut short or has a bad id");
    BLOCK_DESCRIBE(block, "frame %" PRIu32 " module=%" PRIu32 " %s=0x%" PRIx64, frame.id, frame.module,
                   is_return ? "return" : "address", frame.address);
    if (!block->description)
        g_array_append_val(decoder_of(block->image)->frame_records, frame);
    return true;
}

static bool read_run_head(struct cursor *cursor, struct block_state *state, struct run_record *run)
{
    uint64_t step;
    uint32_t distance;
    if (!cursor_read_varint(cursor, &step) || !read_id(cursor, &distance) || !read_id(cursor, &run->count))
        return false;
    uint64_t id = state->stacks_end + (uint64_t)zigzag_decode(step);
    run->id = (uint32_t)id;
    run->parent = run->id - distance;
    state->stacks_end = run->id + run->count;
    return id <= DEFINITION_ID_MAX && distance > 0 && distance <= id && run->count <= STACK_RUN_MAX;
}

static bool decode_run(struct block_decoder *block)
{
    struct run_record run;
    uint32_t frames[STACK_RUN_MAX];
    bool intact = read_run_head(&block->cursor, block->families[FAMILY_STACK], &run);
    for (uint32_t i = 0; intact && i < run.count; i++)
        intact = read_id(&block->cursor, &frames[i]);
    if (!intact)
        return error_at(&block->cursor, "a stack's definition is cut short or has a bad id");
    if (block->description) {
        BLOCK_DESCRIBE(block, "stacks %" PRIu32 " parent=%" PRIu32 " frames=", run.id, run.parent);
        for (uint32_t i = 0; i < run.count; i++)
            BLOCK_DESCRIBE(block, "%s%" PRIu32, i ? "," : "", frames[i]);
        return true;
    }
    struct stack_decoder *decoder = decoder_of(block->image);
    run.first_frame = decoder->run_frames->len;
    g_array_append_val(decoder->run_records, run);
    g_array_append_vals(decoder->run_frames, frames, run.count);
    return true;
}

static bool decode_definition(struct block_decoder *block)
{
    uint8_t tag = 0;
    cursor_read(&block->cursor, &tag, 1);
    if (tag == TAG_RETURN_FRAME || tag == TAG_EXACT_FRAME)
        return decode_frame(block, tag == TAG_RETURN_FRAME);
    return tag == TAG_STACKS ? decode_run(block)
                             : error_at(&block->cursor, "unknown definition record 0x%02x", tag);
}

static void describe_module(struct block_decoder *block, uint32_t id, const struct module *module)
{
    BLOCK_DESCRIBE(block, "module %" PRIu32 " path=%s", id, module->path);
    if (module->content_hash)
        BLOCK_DESCRIBE(block, " hash=%016" PRIx64, module->content_hash);
    for (size_t i = 0; i < module->build_id_size; i++)
        BLOCK_DESCRIBE(block, "%s%02x", i ? "" : " build_id=", module->build_id[i]);
}

static bool decode_extended(struct block_decoder *block, unsigned kind, struct cursor *fields)
{
    uint32_t id;
    struct cursor path, build_id;
    struct module module = {0};
    if (kind != EXTENDED_MODULE || block->channel != CHANNEL_DEFINITIONS)
        return true;
    if (!read_id(fields, &id) || !id || !cursor_read_counted(fields, &path) ||
        !cursor_read_counted(fields, &build_id) || cursor_left(&build_id) > BUILD_ID_MAX_SIZE ||
        !cursor_read_varint(fields, &module.content_hash))
        return error_at(fields, "a module's definition is cut short or has a bad id");
    char *name = g_strndup((const char *)path.next, cursor_left(&path));
    module.path = name;
    module.build_id_size = (uint8_t)cursor_left(&build_id);
    cursor_read(&build_id, module.build_id, module.build_id_size);
    if (block->description)
        describe_module(block, id, &module);
    else
        g_hash_table_insert(decoder_of(block->image)->modules, GUINT_TO_POINTER(id),
                            (void *)interned_add_module(&block->image->recording->interned, &module));
    g_free(name);
    return true;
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

static void drop_records(struct stack_decoder *decoder)
{
    g_clear_pointer(&decoder->frame_records, g_array_unref);
    g_clear_pointer(&decoder->run_records, g_array_unref);
    g_clear_pointer(&decoder->run_frames, g_array_unref);
}

static void close_image(struct image *image)
{
    struct stack_decoder *decoder = image->families[FAMILY_STACK];
    drop_records(decoder);
    g_clear_pointer(&decoder->modules, g_hash_table_unref);
    id_table_deinit(&decoder->locations);
    id_table_deinit(&decoder->stacks);
}

void stack_decoder_define_frame(struct image *image, uint32_t frame, const struct location *location)
{
    if (frame)
        id_table_set(&decoder_of(image)->locations, frame,
                     interned_add_location(&image->recording->interned, location));
}

const struct module *stack_decoder_module(const struct stack_decoder *decoder, uint64_t module)
{
    if (!decoder->modules || module > DEFINITION_ID_MAX)
        return NULL;
    return g_hash_table_lookup(decoder->modules, GUINT_TO_POINTER(module));
}

static void resolve_frames(struct image *image, struct stack_decoder *decoder)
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
        if (!frames[i].module && decoder->namer)
            decoder->namer(decoder->namer_context, &location);
        decoder->undefined += frames[i].module && !location.module;
        stack_decoder_define_frame(image, frames[i].id, &location);
    }
}

static void resolve_run(struct interned *interned, struct stack_decoder *decoder,
                        const struct run_record *run)
{
    uint32_t stack = stack_decoder_stack(decoder, run->parent);
    decoder->undefined += run->parent && !stack;
    for (uint32_t i = 0; i < run->count; i++) {
        uint32_t frame = g_array_index(decoder->run_frames, uint32_t, run->first_frame + i);
        uint32_t location = stack_decoder_location(decoder, frame);
        decoder->undefined += frame && !location;
        stack = interned_add_stack(interned, stack, location);
        id_table_set(&decoder->stacks, run->id + i, stack);
    }
}

static int compare_runs(const void *first, const void *second)
{
    const struct run_record *a = first, *b = second;
    return COMPARE(a->id, b->id);
}

/* A parent has a lower id than its children, so in order of id each run finds its parent resolved. */
static void resolve_stacks(struct interned *interned, struct stack_decoder *decoder)
{
    GArray *runs = decoder->run_records;
    g_array_sort(runs, compare_runs);
    uint32_t highest = runs->len ? g_array_index(runs, struct run_record, runs->len - 1).id : 0;
    id_table_reserve(&decoder->stacks, highest + STACK_RUN_MAX, decoder->run_frames->len);
    for (size_t i = 0; i < runs->len; i++)
        resolve_run(interned, decoder, &g_array_index(runs, struct run_record, i));
}

static void resolve_definitions(struct image *image)
{
    struct stack_decoder *decoder = decoder_of(image);
    resolve_frames(image, decoder);
    resolve_stacks(&image->recording->interned, decoder);
    drop_records(decoder);
    if (decoder->undefined)
        recording_add_damage(image->recording,
                             "%s: parts of some stacks are unknown, as definitions are missing", image->path);
}

const struct family stack_family = {
    .first_extended = EXTENDED_STACK,
    .end_extended = EXTENDED_HEAP,
    .image_state_size = sizeof(struct stack_decoder),
    .block_state_size = sizeof(struct block_state),
    .decode_definition = decode_definition,
    .decode_extended = decode_extended,
    .defined = resolve_definitions,
    .close = close_image,
};
