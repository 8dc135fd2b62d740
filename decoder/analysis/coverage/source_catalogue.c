#include "decoder/analysis/coverage/source_catalogue.h"

#include "decoder/analysis/coverage/coverage_filter.h"

enum { MAX_SOURCES_NAMED = 5 };

static const char *keep(const struct source_catalogue *catalogue, const char *text)
{
    return text ? g_string_chunk_insert_const(catalogue->profile->strings, text) : NULL;
}

void source_catalogue_init(struct source_catalogue *catalogue, const struct coverage_options *options,
                           const struct recording *recording, struct symbols *symbols,
                           struct coverage_profile *profile)
{
    *catalogue = (struct source_catalogue){
        .options = options,
        .profile = profile,
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .by_recorded_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .by_frame_path = g_hash_table_new(g_str_hash, g_str_equal),
        .matched_globs = g_hash_table_new(g_str_hash, g_str_equal),
    };
    source_paths_init(&catalogue->paths, recording, symbols, options->source_maps);
    profile->project = keep(catalogue, source_paths_project(&catalogue->paths));
}

void source_catalogue_deinit(struct source_catalogue *catalogue)
{
    GHashTableIter iterator;
    void *frame_path;
    const struct catalogued_source *source;
    g_hash_table_iter_init(&iterator, catalogue->by_frame_path);
    while (g_hash_table_iter_next(&iterator, &frame_path, (void **)&source))
        g_hash_table_iter_replace(&iterator, (void *)source->path);
    catalogue->profile->other_paths = catalogue->by_frame_path;
    source_paths_deinit(&catalogue->paths);
    g_hash_table_unref(catalogue->by_identity);
    g_hash_table_unref(catalogue->by_recorded_path);
    g_hash_table_unref(catalogue->matched_globs);
}

static struct catalogued_source *source_with(struct source_catalogue *catalogue, const char *identity)
{
    struct catalogued_source *source = g_hash_table_lookup(catalogue->by_identity, identity);
    if (!source)
        g_hash_table_insert(catalogue->by_identity, g_strdup(identity),
                            source = g_new0(struct catalogued_source, 1));
    return source;
}

static bool is_shown(struct source_catalogue *catalogue, struct catalogued_source *source,
                     const struct file_names *names)
{
    enum coverage_choice choice = coverage_choose(catalogue->options, names);
    coverage_add_matches(catalogue->options, names, catalogue->matched_globs);
    source->is_excluded |= choice == COVERAGE_EXCLUDED;
    if (choice == COVERAGE_NOT_INCLUDED)
        source->unmatched_path = keep(catalogue, names->paths[0]);
    catalogue->profile->system_files += choice == COVERAGE_SYSTEM_FILE && !source->is_system;
    source->is_system |= choice == COVERAGE_SYSTEM_FILE;
    return choice == COVERAGE_SHOWN;
}

/* The path with no link in it wins, and then the first by the alphabet. */
static void offer_name(struct source_catalogue *catalogue, struct catalogued_source *source,
                       const struct source_path *path, const char *frame_path)
{
    bool is_real = strcmp(path->mapped, path->real) == 0;
    if (source->path &&
        (is_real == source->has_real_path ? strcmp(frame_path, source->frame_path) >= 0 : !is_real))
        return;
    g_autofree char *in_project =
        path->relative ? g_build_filename(catalogue->profile->project, path->relative, NULL) : NULL;
    source->has_real_path = is_real;
    source->frame_path = keep(catalogue, frame_path);
    source->path = keep(catalogue, path->relative ? path->relative : frame_path);
    source->full_path = keep(catalogue, in_project ? in_project : path->mapped);
    source->source = source_path_text(path, &catalogue->paths);
}

static struct catalogued_source *add_path(struct source_catalogue *catalogue, const struct source_path *path,
                                          const char *recorded, const char *script_name)
{
    if (catalogue->profile->project && !path->relative && !path_is_system_source(path->mapped)) {
        if (*path->mapped == '/' && !g_file_test(path->mapped, G_FILE_TEST_EXISTS) &&
            (!catalogue->absent_outsider || strcmp(path->mapped, catalogue->absent_outsider) < 0))
            catalogue->absent_outsider = keep(catalogue, path->mapped);
        return NULL;
    }
    struct catalogued_source *source = source_with(catalogue, source_path_identity(path));
    struct file_names names = {{path->mapped, script_name ? script_name : recorded, path->real},
                               path->relative};
    if (!is_shown(catalogue, source, &names))
        return NULL;
    const char *frame_path = script_name && strcmp(path->mapped, recorded) == 0 ? script_name : path->mapped;
    offer_name(catalogue, source, path, frame_path);
    g_hash_table_insert(catalogue->by_frame_path, (void *)keep(catalogue, frame_path), source);
    return source;
}

struct catalogued_source *source_catalogue_add(struct source_catalogue *catalogue, const char *recorded,
                                               const char *script_name)
{
    struct catalogued_source *source;
    if (g_hash_table_lookup_extended(catalogue->by_recorded_path, recorded, NULL, (void **)&source))
        return source;
    struct source_path path;
    source_path_init(&path, &catalogue->paths, recorded);
    source = add_path(catalogue, &path, recorded, script_name);
    source_path_deinit(&path);
    g_hash_table_insert(catalogue->by_recorded_path, g_strdup(recorded), source);
    return source;
}

struct catalogued_source *source_catalogue_add_bare(struct source_catalogue *catalogue,
                                                    const char *module_path)
{
    /* A module is in the recording because it was asked for, even if it is in the system's folders. */
    g_autofree char *name = g_path_get_basename(module_path), *identity = g_strconcat("\n", name, NULL);
    struct catalogued_source *source = source_with(catalogue, identity);
    return is_shown(catalogue, source, &(struct file_names){.paths = {name, module_path}}) ? source : NULL;
}

void sources_add_note(struct problems *problems, const GPtrArray *paths, const char *fault,
                      const char *advice)
{
    if (paths->len == 0)
        return;
    g_autoptr(GString) others = g_string_new(NULL);
    for (size_t i = 1; i < MIN(paths->len, MAX_SOURCES_NAMED); i++) {
        g_autofree char *name = g_path_get_basename(paths->pdata[i]);
        g_string_append_printf(others, "%s %s", i == 1 ? " The same goes for" : ",", name);
    }
    if (paths->len > MAX_SOURCES_NAMED)
        g_string_append_printf(others, " and %u more", paths->len - MAX_SOURCES_NAMED);
    problems_add_note(problems, "%s %s.%s%s%s", (const char *)paths->pdata[0], fault, others->str,
                      others->len ? "." : "", advice);
}

static void check_texts(const struct source_catalogue *catalogue, const GPtrArray *modules,
                        struct problems *problems)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new(), changed = g_ptr_array_new();
    g_autoptr(GPtrArray) differing = g_ptr_array_new();
    const GArray *files = catalogue->profile->files;
    for (size_t i = 0; i < files->len; i++) {
        struct coverage_file *file = &g_array_index(files, struct coverage_file, i);
        if (!file->source)
            continue;
        if (!g_file_test(file->source, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(missing, (void *)(catalogue->profile->project ? file->full_path : file->path));
        else if (*file->path != '/' && source_paths_differ(&catalogue->paths, file->path))
            g_ptr_array_add(differing, (void *)file->path);
        /* Which is newer says nothing of a source and a binary from different checkouts. */
        else if (catalogue->paths.checkouts->len <= 1)
            file->was_edited =
                symbols_source_changed(catalogue->paths.symbols, modules->pdata[i], file->source);
        if (file->was_edited)
            g_ptr_array_add(changed, (void *)file->path);
    }
    sources_add_note(problems, missing, "was not found", " Say where sources are with --source-map OLD=NEW.");
    sources_add_note(problems, changed, SOURCE_CHANGED_WORDS, "");
    sources_add_note(problems, differing, "differs between the checkouts",
                     " Counts are added by line, which is wrong where lines have moved.");
}

static void note_half_included(const struct source_catalogue *catalogue, struct problems *problems)
{
    GHashTableIter iterator;
    const struct catalogued_source *source;
    g_hash_table_iter_init(&iterator, catalogue->by_identity);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&source))
        if (source->path && source->unmatched_path && !source->is_excluded)
            problems_add_note(problems,
                              "%s was also compiled as %s, which --include does not match. What ran under "
                              "that name is left out.",
                              source->path, source->unmatched_path);
}

void source_catalogue_check(const struct source_catalogue *catalogue, const GPtrArray *modules,
                            struct problems *problems)
{
    if (!catalogue->options->leaves_sources_unchecked)
        check_texts(catalogue, modules, problems);
    note_half_included(catalogue, problems);
    coverage_note_unmatched(catalogue->options, catalogue->matched_globs, problems);
    if (catalogue->absent_outsider && catalogue->profile->files->len == 0)
        problems_add_note(problems,
                          "No source is in the project, and %s was not found. If the project was built in "
                          "another folder, say so with --source-map OLD=%s.",
                          catalogue->absent_outsider, catalogue->profile->project);
}
