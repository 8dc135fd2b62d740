#include "decoder/report/html/page_frames.h"

#include "decoder/base/text.h"

enum { NAME_MAX_BYTES = 300 };

void page_frames_init(struct page_frames *frames, const struct symbols *current)
{
    *frames = (struct page_frames){
        .current = current,
        .all = g_array_new(false, true, sizeof(struct page_frame)),
        .used = g_array_new(false, true, sizeof(uint32_t)),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .files = g_ptr_array_new(),
        .file_numbers = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_array_set_size(frames->all, 1);
    g_array_set_size(frames->used, 1);
}

void page_frames_deinit(struct page_frames *frames)
{
    g_array_unref(frames->all);
    g_array_unref(frames->used);
    number_map_deinit(&frames->indexes);
    g_hash_table_unref(frames->functions);
    g_ptr_array_unref(frames->files);
    g_hash_table_unref(frames->file_numbers);
}

static uint32_t function_number(struct page_frames *frames, const struct frame *frame)
{
    char *key = g_strconcat(frame->function, "\n", text_base_name(frame->file), NULL);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(frames->functions, key));
    if (number == 0)
        number = g_hash_table_size(frames->functions) + 1;
    g_hash_table_insert(frames->functions, key, GUINT_TO_POINTER(number));
    return number;
}

uint32_t page_frames_add(struct page_frames *frames, struct symbols *symbols, const struct frame *frame)
{
    uint32_t index = number_map_get(&frames->indexes, (uintptr_t)frame);
    if (index == 0) {
        struct page_frame added = {frame, symbols, function_number(frames, frame), 0};
        index = frames->all->len;
        g_array_append_val(frames->all, added);
        number_map_put(&frames->indexes, (uintptr_t)frame, index);
    }
    return index;
}

static bool has_source(const struct page_frames *frames, const struct page_frame *frame)
{
    return frame->frame->file && frame->symbols == frames->current;
}

uint32_t page_frames_use_index(struct page_frames *frames, uint32_t index)
{
    struct page_frame *frame = page_frames_at(frames, index);
    if (index != PAGE_FRAME_PRUNED && frame->number == 0) {
        frame->number = frames->used->len;
        g_array_append_val(frames->used, index);
        if (has_source(frames, frame))
            page_frames_use_file(frames, frame->frame->file);
    }
    return frame->number;
}

uint32_t page_frames_use(struct page_frames *frames, struct symbols *symbols, const struct frame *frame)
{
    return page_frames_use_index(frames, page_frames_add(frames, symbols, frame));
}

uint32_t page_frames_use_file(struct page_frames *frames, const char *path)
{
    void *number;
    if (!g_hash_table_lookup_extended(frames->file_numbers, path, NULL, &number)) {
        number = GUINT_TO_POINTER(frames->files->len);
        g_ptr_array_add(frames->files, (void *)path);
        g_hash_table_insert(frames->file_numbers, (void *)path, number);
    }
    return GPOINTER_TO_UINT(number);
}

static void write_name(struct json *json, const char *name)
{
    g_autofree char *cut = g_strdup_printf("%.*s\u2026", NAME_MAX_BYTES, name);
    json_string(json, NULL, strlen(name) > NAME_MAX_BYTES ? cut : name);
}

static void write_frame(struct page_frames *frames, struct json *json, const struct page_frame *entry)
{
    const struct frame *frame = entry->frame;
    const char *short_name = symbols_short_name(entry->symbols, frame->function);
    json_begin_array(json, NULL);
    write_name(json, short_name);
    write_name(json, strcmp(short_name, frame->function) == 0 ? "" : frame->function);
    json_signed(json, NULL,
                has_source(frames, entry) ? (int64_t)page_frames_use_file(frames, frame->file) : -1);
    json_unsigned(json, NULL, frame->line);
    json_string(json, NULL, frame->module ? text_base_name(frame->module) : "");
    json_end_array(json);
}

void page_frames_write(struct page_frames *frames, struct json *json)
{
    json_begin_array(json, "frames");
    json_null(json, NULL);
    for (unsigned number = 1; number < frames->used->len; number++)
        write_frame(frames, json, page_frames_at(frames, g_array_index(frames->used, uint32_t, number)));
    json_end_array(json);
}
