#include "decoder/report/html/page_frames.h"

#include "decoder/base/text.h"

enum { NAME_MAX_BYTES = 300 };

void page_frames_init(struct page_frames *frames, struct symbols *current, struct page_files *files)
{
    *frames = (struct page_frames){
        .current = current,
        .files = files,
        .all = g_array_new(false, true, sizeof(struct page_frame)),
        .used = g_array_new(false, true, sizeof(uint32_t)),
        .by_line = g_hash_table_new(frame_line_hash, frame_line_equal),
        .by_function = g_hash_table_new(frame_function_hash, frame_function_equal),
    };
    g_array_set_size(frames->all, 1);
    g_array_set_size(frames->used, 1);
}

void page_frames_deinit(struct page_frames *frames)
{
    g_array_unref(frames->all);
    g_array_unref(frames->used);
    number_map_deinit(&frames->by_address);
    g_hash_table_unref(frames->by_line);
    g_hash_table_unref(frames->by_function);
}

/* The index that the table has for an equal frame, or else `fresh`, which it then keeps. */
static uint32_t first_like(GHashTable *table, const struct frame *frame, uint32_t fresh)
{
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(table, frame));
    if (!index)
        g_hash_table_insert(table, (void *)frame, GUINT_TO_POINTER(fresh));
    return index ? index : fresh;
}

uint32_t page_frames_add(struct page_frames *frames, struct symbols *symbols, const struct frame *frame)
{
    uint32_t index = number_map_get(&frames->by_address, (uintptr_t)frame);
    if (index)
        return index;
    index = first_like(frames->by_line, frame, frames->all->len);
    if (index == frames->all->len) {
        struct page_frame added = {frame, symbols, .function = first_like(frames->by_function, frame, index)};
        g_array_append_val(frames->all, added);
    }
    number_map_put(&frames->by_address, (uintptr_t)frame, index);
    return index;
}

static int64_t use_file(struct page_frames *frames, const struct page_frame *entry)
{
    return entry->symbols == frames->current
               ? page_files_use(frames->files, entry->frame->file, entry->frame->module)
               : -1;
}

uint32_t page_frames_use_index(struct page_frames *frames, uint32_t index)
{
    struct page_frame *frame = page_frames_at(frames, index);
    if (index != PAGE_FRAME_PRUNED && frame->number == 0) {
        frame->number = frames->used->len;
        g_array_append_val(frames->used, index);
        use_file(frames, frame);
    }
    return frame->number;
}

uint32_t page_frames_use(struct page_frames *frames, struct symbols *symbols, const struct frame *frame)
{
    return page_frames_use_index(frames, page_frames_add(frames, symbols, frame));
}

void page_write_name(struct json *json, const char *key, const char *name)
{
    g_autofree char *cut =
        strlen(name) > NAME_MAX_BYTES ? g_strdup_printf("%.*s\u2026", NAME_MAX_BYTES, name) : NULL;
    json_string(json, key, cut ? cut : name);
}

/* Numbers each text once. Equal names are the same pointer. */
static uint32_t name_number(struct number_map *numbers, GPtrArray *names, const char *name)
{
    uint32_t number = number_map_get(numbers, (uintptr_t)name);
    if (!number) {
        g_ptr_array_add(names, (void *)name);
        number_map_put(numbers, (uintptr_t)name, number = names->len);
    }
    return number - 1;
}

void page_frames_write(struct page_frames *frames, struct json *json)
{
    struct number_map numbers = {0};
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_begin_array(json, "frames");
    json_null(json, NULL);
    for (unsigned number = 1; number < frames->used->len; number++) {
        const struct page_frame *entry =
            page_frames_at(frames, g_array_index(frames->used, uint32_t, number));
        const struct frame *frame = entry->frame;
        json_begin_array(json, NULL);
        json_unsigned(json, NULL,
                      name_number(&numbers, names, symbols_short_name(entry->symbols, frame->function)));
        json_unsigned(json, NULL, name_number(&numbers, names, frame->function));
        json_unsigned(json, NULL,
                      name_number(&numbers, names, frame->module ? text_base_name(frame->module) : ""));
        json_signed(json, NULL, use_file(frames, entry));
        json_unsigned(json, NULL, frame->line);
        json_unsigned(json, NULL, page_frames_at(frames, entry->function)->match ?: entry->function);
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "names");
    for (guint index = 0; index < names->len; index++)
        page_write_name(json, NULL, names->pdata[index]);
    json_end_array(json);
    number_map_deinit(&numbers);
}
