#include "decoder/read/store/run.h"

#include <inttypes.h>

void image_add_damage(const struct run_image *image, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    if (image->image.identity.max_size && !g_file_test(image->image.path, G_FILE_TEST_EXISTS))
        problems_add_loss(&image->image.recording->problems,
                          "the files of ended processes were deleted while they were being read, to keep "
                          "within LIBTRACE_MAX_SIZE");
    else
        recording_add_damage(image->image.recording, "%s: %s", image->image.path, text);
}

void image_add_missing(const struct run_image *image, uint64_t missing, uint64_t total, const char *what,
                       const char *consequence)
{
    const struct run_file *file = image->file;
    image_add_damage(
        image, "%" PRIu64 " of %" PRIu64 " %s cannot be found, at offset %" PRIu64 " or later; %s", missing,
        total, what, file->first_unreadable ? file->first_unreadable : MIN(file->scanned_to, file->size),
        consequence);
}

uint64_t image_time(const struct image *image, uint64_t ticks)
{
    return timebase_time(&run_image_of(image)->run->timebase, ticks);
}

void image_add_mark(struct image *image, const void *name, size_t size, uint64_t ticks)
{
    struct image_mark mark = {interned_add_string(&image->recording->interned, name, size), ticks};
    if (ticks <= run_image_of(image)->cut_ticks)
        g_array_append_val(run_image_of(image)->marks, mark);
}

uint64_t image_reset_time(const struct image *image)
{
    const struct run_image *own = run_image_of(image);
    return own->state.reset_us ? own->process.start_time + own->state.reset_us * 1000 : 0;
}
