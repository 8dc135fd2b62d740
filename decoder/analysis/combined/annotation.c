#include "decoder/analysis/combined/annotation.h"

#include <limits.h>
#include <sys/stat.h>

#include "decoder/analysis/coverage/coverage_filter.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"

/* Each source of the recording: its path after the source maps, by the path that frames give. */
struct catalogue {
    const struct profiles *profiles;
    const char *const *source_maps;
    GHashTable *paths;
    GHashTable *modules; /* the path of a module with code from it, by mapped path */
};

static const char *catalogue_add(struct catalogue *catalogue, const struct frame *frame)
{
    if (!frame->file)
        return NULL;
    char *mapped = g_hash_table_lookup(catalogue->paths, frame->file);
    if (!mapped) {
        mapped = coverage_map_path(catalogue->source_maps, frame->file);
        g_hash_table_insert(catalogue->paths, (void *)frame->file, mapped);
        g_hash_table_insert(catalogue->modules, mapped, (void *)frame->module);
    }
    return mapped;
}

static void catalogue_heap(struct catalogue *catalogue, const struct heap_profile *heap)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, heap->sites->len + 1);
    for (uint32_t i = 0; i < heap->sites->len; i++)
        stacks[i] = heap_profile_site(heap, i)->stack;
    heap_frames_prepare(heap, stacks, heap->sites->len, true);

    const struct interned *interned = &heap->recording->interned;
    g_autofree bool *is_seen = g_new0(bool, interned->stacks->len);
    for (uint32_t i = 0; i < heap->sites->len; i++) {
        for (uint32_t stack = stacks[i]; stack && !is_seen[stack];
             stack = interned_stack(interned, stack).parent) {
            is_seen[stack] = true;
            struct frames frames = symbols_frames(
                heap->symbols, interned_location(interned, interned_stack(interned, stack).location));
            for (size_t k = 0; k < frames.count; k++)
                catalogue_add(catalogue, &frames.items[k]);
        }
    }
}

static void catalogue_fill(struct catalogue *catalogue)
{
    const struct profiles *profiles = catalogue->profiles;
    for (size_t i = 0; profiles->coverage && i < profiles->coverage->files->len; i++) {
        const struct coverage_file *file = &g_array_index(profiles->coverage->files, struct coverage_file, i);
        if (file->path)
            g_hash_table_insert(catalogue->modules, (void *)file->frame_path, (void *)file->module);
    }
    for (uint32_t i = 0; profiles->calls && i < profiles->calls->functions->len; i++)
        catalogue_add(catalogue, call_profile_function(profiles->calls, i)->definition);
    if (profiles->heap.profile)
        catalogue_heap(catalogue, profiles->heap.profile);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* How many parts two paths share at their ends; most if they are one file. */
static unsigned fit(const char *path, const char *wanted)
{
    if (strcmp(path, wanted) == 0)
        return UINT_MAX;
    if (is_same_file(path, wanted))
        return UINT_MAX - 1;
    g_auto(GStrv) a = g_strsplit(path, "/", -1), b = g_strsplit(wanted, "/", -1);
    unsigned shared = 0, a_count = g_strv_length(a), b_count = g_strv_length(b);
    while (shared < MIN(a_count, b_count) && strcmp(a[a_count - 1 - shared], b[b_count - 1 - shared]) == 0)
        shared++;
    return shared;
}

static bool complain_of_absence(const GList *paths, const char *wanted, struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; paths; paths = paths->next)
        g_ptr_array_add(names, g_path_get_basename(paths->data));
    g_ptr_array_add(names, NULL);
    g_autofree char *name = g_path_get_basename(wanted);
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    if (nearest)
        return error_set(error, "the recording has no code from %s; did you mean %s?", wanted, nearest);
    return error_set(
        error, "the recording has no code from %s; its binary must be at hand, and built with -g", wanted);
}

static const char *choose_file(const struct catalogue *catalogue, const char *wanted, struct error *error)
{
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(catalogue->modules), (GCompareFunc)strcmp);
    const char *best = NULL, *rival = NULL;
    unsigned best_fit = 0;
    for (const GList *path = paths; path; path = path->next) {
        unsigned this_fit = fit(path->data, wanted);
        if (this_fit > best_fit) {
            best = path->data;
            best_fit = this_fit;
            rival = NULL;
        } else if (this_fit == best_fit && best) {
            rival = path->data;
        }
    }
    if (!best)
        complain_of_absence(paths, wanted, error);
    else if (rival)
        error_set(error, "%s could be %s or %s; give more of its path", wanted, best, rival);
    return rival ? NULL : best;
}

struct annotator {
    struct annotation *annotation;
    struct catalogue *catalogue;
    struct number_map line_numbers;
};

static struct annotated_line *line_at(struct annotator *annotator, uint32_t line)
{
    GArray *lines = annotator->annotation->lines;
    uint32_t number = number_map_get(&annotator->line_numbers, line);
    if (!number) {
        number = g_array_set_size(lines, lines->len + 1)->len;
        g_array_index(lines, struct annotated_line, number - 1).line = line;
        number_map_put(&annotator->line_numbers, line, number);
    }
    return &g_array_index(lines, struct annotated_line, number - 1);
}

static bool is_here(const struct annotator *annotator, const struct frame *frame)
{
    return frame->line &&
           g_strcmp0(catalogue_add(annotator->catalogue, frame), annotator->annotation->path) == 0;
}

static uint32_t first_line_here(const struct annotator *annotator, const struct heap_profile *heap,
                                struct frame_walk walk)
{
    for (; walk.stack; walk = frame_walk_next(heap, walk)) {
        const struct frame *frame = frame_walk_frame(heap, walk);
        if (is_here(annotator, frame))
            return frame->line;
    }
    return 0;
}

static void add_heap(struct annotator *annotator, const struct heap_profile *heap,
                     const struct heap_folding *folding)
{
    for (uint32_t i = 0; i < heap->sites->len; i++) {
        const struct heap_site *site = heap_profile_site(heap, i);
        uint32_t line = first_line_here(annotator, heap, folding->charged[i]);
        if (!line)
            line = first_line_here(annotator, heap, (struct frame_walk){.stack = site->stack});
        if (line)
            heap_cost_add(&line_at(annotator, line)->cost, &site->cost);
    }
}

static int compare_definitions(const void *left, const void *right)
{
    const struct frame *a = (*(const struct call_function *const *)left)->definition;
    const struct frame *b = (*(const struct call_function *const *)right)->definition;
    return COMPARE(a->line, b->line) ?: strcmp(a->function, b->function);
}

static void add_calls(struct annotator *annotator, const struct call_profile *calls)
{
    for (uint32_t i = 0; i < calls->functions->len; i++) {
        const struct call_function *function = call_profile_function(calls, i);
        if (!is_here(annotator, function->definition))
            continue;
        struct call_figures *sum = &line_at(annotator, function->definition->line)->calls;
        sum->calls += function->figures.calls;
        sum->total_ns += function->figures.total_ns;
        sum->self_ns += function->figures.self_ns;
        g_ptr_array_add(annotator->annotation->functions, (void *)function);
    }
    g_ptr_array_sort(annotator->annotation->functions, compare_definitions);
}

static void add_counts(struct annotator *annotator, const struct coverage_file *file)
{
    for (size_t i = 0; i < file->lines->len; i++) {
        const struct coverage_line *counted = &g_array_index(file->lines, struct coverage_line, i);
        struct annotated_line *line = line_at(annotator, counted->line);
        line->has_count = true;
        line->count = counted->count;
    }
}

/* The recording's own file comes first; the one that was named stands in where that is missing. */
static char *find_text(const struct catalogue *catalogue, const char *path,
                       const struct coverage_file *counted, const char *wanted)
{
    const struct profiles *profiles = catalogue->profiles;
    const char *source = counted ? counted->source : symbols_source(profiles->symbols, path);
    if (!g_file_test(source, G_FILE_TEST_IS_REGULAR) && g_file_test(wanted, G_FILE_TEST_IS_REGULAR))
        source = wanted;
    const struct module *module =
        recording_module_at(profiles->recording, g_hash_table_lookup(catalogue->modules, path));
    if (!g_file_test(source, G_FILE_TEST_IS_REGULAR))
        problems_add_note(&profiles->recording->problems,
                          "%s was not found. Name a copy of it, or use --source-map.", path);
    else if (symbols_source_changed(profiles->symbols, module, source))
        problems_add_note(&profiles->recording->problems, "%s " SOURCE_CHANGED_WORDS ".", source);
    return g_strdup(source);
}

static int compare_lines(const void *left, const void *right)
{
    const struct annotated_line *a = left, *b = right;
    return COMPARE(a->line, b->line);
}

bool annotation_init(struct annotation *annotation, const struct profiles *profiles,
                     const char *const *source_maps, const char *wanted, struct error *error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) modules = g_hash_table_new(g_str_hash, g_str_equal);
    struct catalogue catalogue = {profiles, source_maps, paths, modules};
    catalogue_fill(&catalogue);
    const char *path = choose_file(&catalogue, wanted, error);
    if (!path)
        return false;

    const struct coverage_file *counted =
        profiles->coverage ? coverage_profile_file(profiles->coverage, path) : NULL;
    *annotation = (struct annotation){.path = g_strdup(path),
                                      .source = find_text(&catalogue, path, counted, wanted),

                                      .has_heap = profiles->heap.profile != NULL,

                                      .is_sampled = profiles->heap.profile &&
                                                    profiles->heap.profile->sample_interval > 0,
                                      .lines = g_array_new(FALSE, TRUE, sizeof(struct annotated_line)),
                                      .functions = g_ptr_array_new()};
    struct annotator annotator = {.annotation = annotation, .catalogue = &catalogue};
    if (counted)
        add_counts(&annotator, counted);
    if (profiles->heap.profile)
        add_heap(&annotator, profiles->heap.profile, profiles->heap.folding);
    if (profiles->calls)
        add_calls(&annotator, profiles->calls);
    number_map_deinit(&annotator.line_numbers);
    g_array_sort(annotation->lines, compare_lines);
    return true;
}

void annotation_deinit(struct annotation *annotation)
{
    g_free(annotation->path);
    g_free(annotation->source);
    g_array_unref(annotation->lines);
    g_ptr_array_unref(annotation->functions);
}
