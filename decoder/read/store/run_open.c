#include "decoder/read/store/run_open.h"

#include <errno.h>
#include <inttypes.h>

#include "decoder/base/compare.h"
#include "decoder/read/store/block_index.h"
#include "decoder/read/store/ring_stream.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/snapshot.h"

enum { STARTING_ATTEMPTS = 25, STARTING_PAUSE_US = 20000 };

/* Adds the directory's image files to `paths`, and its later runs to `runs` if that is not NULL. */
static bool list_directory(const char *path, GPtrArray *paths, GArray *runs, struct error *error)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    if (!directory && errno == EACCES)
        return error_set(error, "%s: permission denied; only a recording's owner can read it", path);
    if (!directory)
        return error_set(error, "%s: %s", path, g_strerror(errno));
    for (const char *name; (name = g_dir_read_name(directory));) {
        guint64 number;
        /* Archives made on macOS add a hidden twin of each file. */
        if (g_str_has_suffix(name, IMAGE_FILE_SUFFIX) && name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
        else if (runs && g_str_has_prefix(name, LATER_RUN_PREFIX) &&
                 g_ascii_string_to_unsigned(name + strlen(LATER_RUN_PREFIX), 10, 0, UINT64_MAX, &number,
                                            NULL))
            g_array_append_val(runs, number);
    }
    g_ptr_array_sort(paths, compare_texts);
    return true;
}

/* A run that is just starting has made its directory and not yet its file. */
static bool list_later_run(const char *path, GPtrArray *paths, bool may_be_starting, struct error *error)
{
    for (int attempt = 1; list_directory(path, paths, NULL, error); attempt++) {
        if (paths->len > 0 || !may_be_starting || attempt == STARTING_ATTEMPTS)
            return true;
        g_usleep(STARTING_PAUSE_US);
    }
    return false;
}

static int compare_newest_first(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return COMPARE(second, first);
}

static bool find_newest_run(struct run *run, GPtrArray *paths, struct error *error)
{
    const char *top = run->source.path;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GPtrArray) first_run = g_ptr_array_new_with_free_func(g_free);
    if (!list_directory(top, first_run, run->is_as_named ? NULL : runs, error))
        return false;
    g_array_sort(runs, compare_newest_first);
    for (unsigned index = 0; index < runs->len; index++) {
        g_autofree char *name =
            g_strdup_printf(LATER_RUN_PREFIX "%" PRIu64, g_array_index(runs, uint64_t, index));
        g_autofree char *directory = g_build_filename(top, name, NULL);
        if (!list_later_run(directory, paths, index == 0, error))
            return false;
        if (paths->len == 0 && index == 0)
            recording_add_damage(
                run->source.recording,
                "%s, the newest run, has no " IMAGE_FILE_SUFFIX " file; this is an earlier run", directory);
        if (paths->len == 0)
            continue;
        problems_add_note(&run->source.recording->problems,
                          "%s has been used by more than one run; this is %s%s", top,
                          index == 0 ? "the newest, " : "", directory);
        run->directory = g_steal_pointer(&directory);
        return true;
    }
    run->directory = g_strdup(top);
    g_ptr_array_extend_and_steal(paths, g_steal_pointer(&first_run));
    return paths->len > 0 ||
           error_set(error, "%s: not a recording: it has no " IMAGE_FILE_SUFFIX " file", top);
}

bool run_list_all(const char *top, GPtrArray *directories, struct error *error)
{
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GPtrArray) first_run = g_ptr_array_new_with_free_func(g_free);
    if (!list_directory(top, first_run, runs, error))
        return false;
    if (first_run->len > 0 || runs->len == 0)
        g_ptr_array_add(directories, g_strdup(top));
    g_array_sort(runs, compare_newest_first);
    for (unsigned index = runs->len; index-- > 0;)
        g_ptr_array_add(directories, g_strdup_printf("%s/" LATER_RUN_PREFIX "%" PRIu64, top,
                                                     g_array_index(runs, uint64_t, index)));
    return true;
}

uint32_t run_next_number(const char *top)
{
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GPtrArray) first_run = g_ptr_array_new_with_free_func(g_free);
    struct error ignored;
    list_directory(top, first_run, runs, &ignored);
    g_array_sort(runs, compare_newest_first);
    for (unsigned index = 0; index < runs->len; index++)
        if (g_array_index(runs, uint64_t, index) < INT_MAX)
            return (uint32_t)MAX(g_array_index(runs, uint64_t, index), 1) + 1;
    return first_run->len > 0 ? 2 : 0;
}

/* The run that most of the files belong to. A file that is under another's name has less say. */
static uint64_t choose_run_id(const struct run *run)
{
    struct number_map votes = {0};
    uint64_t chosen = 0;
    uint32_t most = 0;
    for (unsigned index = 0; index < run->files->len; index++) {
        const struct run_file *file = g_ptr_array_index(run->files, index);
        if (!file->has_header)
            continue;
        uint32_t count = number_map_get(&votes, file->run_id) + (file->is_misnamed ? 1 : 2);
        number_map_put(&votes, file->run_id, count);
        if (count > most) {
            most = count;
            chosen = file->run_id;
        }
    }
    number_map_deinit(&votes);
    return chosen;
}

static void free_image(void *pointer)
{
    struct run_image *image = pointer;
    block_index_clear(image);
    g_array_unref(image->chunks);
    g_array_unref(image->definitions);
    g_array_unref(image->blocks);
    g_array_unref(image->all_blocks);
    g_array_unref(image->marks);
    g_array_unref(image->image.regions);
    g_free(image);
}

static bool takes_image(struct run *run, struct run_image *image, struct number_map *taken)
{
    if (number_map_get(taken, image->id)) {
        problems_add_note(&run->source.recording->problems,
                          "%s repeats a process of another file, and is left out", image->image.path);
        return false;
    }
    number_map_put(taken, image->id, 1);
    if (image->is_running || image->file->snapshot_ticks)
        image->cut_ticks = image->is_running ? run->opened_ticks : image->file->snapshot_ticks;
    bool is_later = image->image.identity.start.ticks > run->cut_ticks;
    run->has_grown |= is_later;
    return !is_later;
}

/* The processes of a run inherit the choice. */
static bool has_kernel_clock(const struct run *run)
{
    for (unsigned index = 0; index < run->files->len; index++) {
        const struct run_file *file = g_ptr_array_index(run->files, index);
        for (unsigned at = 0; at < file->images->len; at++) {
            const struct run_image *image = g_ptr_array_index(file->images, at);
            struct clock_anchor start = image->image.identity.start;
            if (start.ticks)
                return start.ticks == start.monotonic_ns;
        }
    }
    return false;
}

static void find_cut(struct run *run)
{
    run->cut_ticks = UINT64_MAX;
    for (unsigned index = 0; index < run->files->len; index++) {
        const struct run_file *file = g_ptr_array_index(run->files, index);
        run->is_snapshot |= file->snapshot_ticks > 0;
        if (file->snapshot_ticks)
            run->cut_ticks = MIN(run->cut_ticks, file->snapshot_ticks);
        for (unsigned at = 0; at < file->images->len; at++) {
            if (((const struct run_image *)g_ptr_array_index(file->images, at))->is_running)
                run->cut_ticks = MIN(run->cut_ticks, run->opened_ticks);
        }
    }
}

static void take_images(struct run *run)
{
    uint64_t run_id = choose_run_id(run);
    find_cut(run);
    struct number_map taken = {0};
    for (unsigned index = 0; index < run->files->len; index++) {
        struct run_file *file = g_ptr_array_index(run->files, index);
        bool belongs = !file->has_header || file->run_id == run_id;
        if (!belongs)
            recording_add_damage(run->source.recording, "%s is of another recording, and is left out",
                                 file->storage.path);
        g_autoptr(GPtrArray) images = g_ptr_array_copy(file->images, NULL, NULL);
        for (unsigned at = 0; at < images->len; at++) {
            struct run_image *image = g_ptr_array_index(images, at);
            if (belongs && takes_image(run, image, &taken)) {
                g_ptr_array_add(run->images, image);
            } else {
                g_ptr_array_remove(file->images, image);
                free_image(image);
            }
        }
    }
    number_map_deinit(&taken);
}

static void count_deleted_processes(struct run *run)
{
    g_autofree char *path = g_build_filename(run->directory, RING_DELETED_FILE, NULL);
    struct storage file = {.path = path};
    storage_read(&file, 0, &run->deleted_processes, sizeof run->deleted_processes);
    storage_deinit(&file);
}

bool run_find_images(struct run *run, struct error *error)
{
    /* The moment must be before the files are read, and only they say which clock counts. */
    uint64_t counter_ticks = timebase_ticks_now(false), kernel_ticks = timebase_ticks_now(true);
    run->files = g_ptr_array_new_with_free_func(run_file_free);
    run->images = g_ptr_array_new_with_free_func(free_image);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    bool is_one_file = !g_file_test(run->source.path, G_FILE_TEST_IS_DIR);
    if (is_one_file) {
        run->directory = g_path_get_dirname(run->source.path);
        g_ptr_array_add(paths, g_strdup(run->source.path));
    } else if (!find_newest_run(run, paths, error)) {
        return false;
    }

    bool readable = true;
    for (unsigned index = 0; readable && index < paths->len; index++)
        readable = run_file_open(run, g_ptr_array_index(paths, index), error);
    run->has_kernel_clock = has_kernel_clock(run);
    run->opened_ticks = run->has_kernel_clock ? kernel_ticks : counter_ticks;
    take_images(run);
    g_autofree char *marker = g_build_filename(run->directory, SNAPSHOT_PARTIAL_FILE, NULL);
    run->is_partial = is_one_file || g_file_test(marker, G_FILE_TEST_EXISTS);
    return readable;
}

bool run_index(struct run *run, struct error *error)
{
    if (!run_find_images(run, error))
        return false;
    for (unsigned index = 0; index < run->images->len; index++)
        block_index_build(run_image_at(run, index));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    struct error ignored;
    run->has_grown |= !run->is_partial && list_directory(run->directory, paths, NULL, &ignored) &&
                      paths->len > run->files->len;
    count_deleted_processes(run);
    return true;
}

void run_deinit(struct run *run)
{
    g_clear_pointer(&run->images, g_ptr_array_unref);
    g_clear_pointer(&run->files, g_ptr_array_unref);
    g_clear_pointer(&run->directory, g_free);
}
