#include "decoder/read/bookmark.h"

static void free_image(void *pointer)
{
    struct marked_image *image = pointer;
    number_map_deinit(&image->thread_numbers);
    number_map_deinit(&image->buffer_numbers);
    g_array_unref(image->buffers);
    g_free(image);
}

void bookmark_clear(struct bookmark *bookmark)
{
    if (bookmark->is_set) {
        interned_deinit(&bookmark->interned);
        g_array_unref(bookmark->threads);
    }
    g_clear_pointer(&bookmark->images, g_ptr_array_unref);
    number_map_deinit(&bookmark->image_numbers);
    *bookmark = (struct bookmark){0};
}

void bookmark_lend(struct bookmark *bookmark, struct recording *recording)
{
    recording->bookmark = bookmark;
    if (!bookmark->is_set) {
        bookmark->images = g_ptr_array_new_with_free_func(free_image);
        return;
    }
    interned_deinit(&recording->interned);
    recording->interned = bookmark->interned;
    g_array_unref(recording->threads);
    recording->threads = bookmark->threads;
}

/* What an ended process left behind has been judged by its ending, which a later wait or exec can correct. */
static bool has_same_ending(const struct process *earlier, const struct process *now)
{
    return earlier->ended == ENDED_RUNNING ||
           (earlier->ended == now->ended && earlier->daemonised == now->daemonised);
}

void bookmark_check(struct bookmark *bookmark, const struct recording *recording)
{
    if (!bookmark->is_set)
        return;
    bookmark->is_stale |= bookmark->images->len != recording->processes->len;
    for (uint32_t index = 0; !bookmark->is_stale && index < bookmark->images->len; index++) {
        const struct marked_image *image = g_ptr_array_index(bookmark->images, index);
        bookmark->is_stale = !has_same_ending(&image->process, recording_process(recording, index));
    }
}

void bookmark_move_on(struct bookmark *bookmark, struct recording *recording)
{
    /* Damage is told only by the stream that meets it, and a foreign file has no images to mark. */
    bookmark->is_stale |= recording->damaged || bookmark->images->len != recording->processes->len;
    for (uint32_t index = 0; !bookmark->is_stale && index < bookmark->images->len; index++) {
        struct marked_image *image = g_ptr_array_index(bookmark->images, index);
        image->process = *recording_process(recording, index);
        for (unsigned at = 0; at < image->buffers->len; at++) {
            struct marked_buffer *buffer = &g_array_index(image->buffers, struct marked_buffer, at);
            buffer->start = buffer->reached;
        }
    }
    bookmark->interned = recording->interned;
    bookmark->threads = recording->threads;
    bookmark->is_set = true;
    if (bookmark->is_stale)
        bookmark_clear(bookmark);
}

struct marked_image *bookmark_find_image(const struct bookmark *bookmark, uint64_t id)
{
    uint32_t number = bookmark ? number_map_get(&bookmark->image_numbers, id) : 0;
    return number ? g_ptr_array_index(bookmark->images, number - 1) : NULL;
}

struct marked_image *bookmark_add_image(struct bookmark *bookmark, uint64_t id)
{
    struct marked_image *image = g_new(struct marked_image, 1);
    *image = (struct marked_image){.process.ended = ENDED_RUNNING,
                                   .buffers = g_array_new(false, true, sizeof(struct marked_buffer))};
    g_ptr_array_add(bookmark->images, image);
    number_map_put(&bookmark->image_numbers, id, bookmark->images->len);
    return image;
}

struct marked_buffer *marked_image_buffer(struct marked_image *image, uint32_t buffer)
{
    uint32_t number = number_map_get(&image->buffer_numbers, buffer);
    if (!number) {
        number = g_array_set_size(image->buffers, image->buffers->len + 1)->len;
        number_map_put(&image->buffer_numbers, buffer, number);
    }
    return &g_array_index(image->buffers, struct marked_buffer, number - 1);
}
