#include "decoder/read/open/recording_open.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/compare.h"
#include "decoder/read/bookmark.h"
#include "decoder/read/memprof/memprof_source.h"
#include "decoder/read/native/native_source.h"
#include "decoder/read/store/run_open.h"
#include "decoder/read/xray/xray_source.h"

static const struct source_format *const formats[] = {&native_format, &xray_format, &memprof_format};

static const struct source_format *format_of_file(const char *path, struct error *error)
{
    uint8_t head[SOURCE_HEAD_SIZE];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = descriptor < 0 ? -1 : read(descriptor, head, sizeof head);
    if (size < 0)
        error_set(error, "%s: %s", path, g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    for (size_t index = 0; size > 0 && index < G_N_ELEMENTS(formats); index++) {
        if (formats[index]->recognises(head, (size_t)size))
            return formats[index];
    }
    if (size >= 0)
        error_set(error, "%s: %s; expected a recording's directory, an XRay log or a memprof file", path,
                  size == 0 ? "the file is empty" : "not a recording");
    return NULL;
}

static const struct source_format *format_of(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        error_set(error, "%s: %s", path, g_strerror(errno));
    else if (S_ISDIR(status.st_mode))
        return &native_format;
    else if (S_ISREG(status.st_mode))
        return format_of_file(path, error);
    else
        error_set(error, "%s: not a recording: neither a directory nor a regular file", path);
    return NULL;
}

static void close_source(void *pointer)
{
    struct source *source = pointer;
    source->format->close(source);
    g_free(source);
}

static bool open_source(struct recording *recording, const char *path,
                        const struct recording_options *options, struct error *error)
{
    const struct source_format *format = format_of(path, error);
    if (!format)
        return false;
    struct source *source = g_malloc0(format->size);
    source->format = format;
    source->recording = recording;
    source->path = interned_add_string(&recording->interned, path, strlen(path));
    source->first_process = recording->processes->len;
    source->first_mark = recording->marks->len;
    g_ptr_array_add(recording->sources, source);
    bool opened = format->open(source, options, error);
    source->process_count = recording->processes->len - source->first_process;
    source->mark_count = recording->marks->len - source->first_mark;
    return opened;
}

static bool open_path(struct recording *recording, const char *path, const struct recording_options *options,
                      struct error *error)
{
    if (!options->wants_all_runs || !g_file_test(path, G_FILE_TEST_IS_DIR))
        return open_source(recording, path, options, error);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
    bool opened = run_list_all(path, runs, error);
    for (unsigned index = 0; opened && index < runs->len; index++)
        opened = open_source(recording, runs->pdata[index], options, error);
    return opened;
}

static void shift_source(struct source *source, uint64_t offset)
{
    source->time_offset = offset;
    for (uint32_t index = 0; index < source->process_count; index++) {
        struct process *process =
            &g_array_index(source->recording->processes, struct process, source->first_process + index);
        process->start_time += offset;
        process->end_time += offset;
        process->events_from += process->events_from ? offset : 0;
        process->earlier_peak_time += offset;
    }
    for (uint32_t index = 0; index < source->mark_count; index++)
        g_array_index(source->recording->marks, struct mark, source->first_mark + index).time += offset;
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = (*(struct source *const *)a)->start_wall_ns;
    uint64_t second = (*(struct source *const *)b)->start_wall_ns;
    return COMPARE(first, second);
}

static int compare_marks(const void *a, const void *b)
{
    const struct mark *first = a, *second = b;
    return COMPARE(first->time, second->time);
}

/* Recordings that ran at the same time overlap as they did. The idle time between others is cut out. */
static void lay_out_in_time(struct recording *recording)
{
    g_ptr_array_sort(recording->sources, compare_starts);
    recording->has_times = true;
    const struct source *previous = NULL;
    for (unsigned index = 0; index < recording->sources->len; index++) {
        struct source *source = g_ptr_array_index(recording->sources, index);
        uint64_t offset = previous ? recording->duration_ns + 1 : 0;
        if (previous && previous->start_wall_ns)
            offset = MIN(offset, previous->time_offset + (source->start_wall_ns - previous->start_wall_ns));
        shift_source(source, offset);
        recording->duration_ns = MAX(recording->duration_ns, offset + source->duration_ns);
        recording->has_times &= source->has_times;
        if (!recording->start_wall_ns)
            recording->start_wall_ns = source->start_wall_ns;
        previous = source;
    }
    g_array_sort(recording->marks, compare_marks);
}

static bool all_run(const struct recording *recording)
{
    for (uint32_t index = 0; index < recording->processes->len; index++)
        if (recording_process(recording, index)->ended != ENDED_RUNNING)
            return false;
    return recording->processes->len > 0;
}

void recording_close(struct recording *recording)
{
    g_ptr_array_unref(recording->sources);
    g_ptr_array_unref(recording->directories);
    g_ptr_array_unref(recording->projects);
    g_hash_table_unref(recording->matched_globs);
    g_hash_table_unref(recording->cut_functions);
    g_array_unref(recording->marks);
    problems_deinit(&recording->problems);
    if (recording->bookmark) {
        bookmark_move_on(recording->bookmark, recording);
    } else {
        g_array_unref(recording->threads);
        interned_deinit(&recording->interned);
    }
    g_array_unref(recording->processes);
    g_free(recording);
}

struct recording *recording_open(const char *const *paths, size_t path_count,
                                 const struct recording_options *options, struct error *error)
{
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .processes = g_array_new(false, true, sizeof(struct process)),
        .threads = g_array_new(false, true, sizeof(struct thread)),
        .marks = g_array_new(false, true, sizeof(struct mark)),
        .directories = g_ptr_array_new_with_free_func(g_free),
        .projects = g_ptr_array_new(),
        .cut_functions = g_hash_table_new(NULL, NULL),
        .matched_globs = g_hash_table_new(g_str_hash, g_str_equal),
        .sources = g_ptr_array_new_with_free_func(close_source),
    };
    interned_init(&recording->interned);
    if (options->bookmark)
        bookmark_lend(options->bookmark, recording);
    problems_init(&recording->problems);
    recording->name = interned_add_string(&recording->interned, paths[0], strlen(paths[0]));

    bool opened = true;
    for (size_t index = 0; opened && index < path_count; index++)
        opened = open_path(recording, paths[index], options, error);
    if (opened && options->only_running && !all_run(recording))
        opened = error_set(error, "--running: %s has no %sprocess that is running", recording->name,
                           options->pid ? "such " : "");
    if (opened && options->pid && recording->processes->len == 0)
        opened = error_set(error, "%s has no process %" PRIu32 "; `libtrace info` lists those that it has",
                           recording->name, options->pid);
    if (options->bookmark) {
        bookmark_check(options->bookmark, recording);
        options->bookmark->is_stale |= !opened;
    }
    if (!opened) {
        recording_close(recording);
        return NULL;
    }
    lay_out_in_time(recording);
    return recording;
}
