#include "decoder/cli/heap_input.h"

#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/analysis/heap/script_runtimes.h"
#include "decoder/analysis/heap/suppressions.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"

const struct flag window_flags[] = {
    {"from", FLAG_TEXT, "TIME", "Start at this time (1.5s, 2m) or at the first mark of this name", 0},
    {"to", FLAG_TEXT, "TIME", "End at this time, or at the next mark of this name", 0},
    {"thread", FLAG_TEXT, "THREAD", "Only the thread with this id, or those whose name matches this glob", 0},
    {0},
};

const struct flag heap_flags[] = {
    {"filter", FLAG_LIST, "GLOB", "Only stacks with a matching function, file, file:line or module", 0},
    {"min-size", FLAG_SIZE, "SIZE", "Only blocks of at least this size", 0},
    {SUPPRESS_FLAG},
    {"mappings", FLAG_SWITCH, NULL, "Show mmap and munmap in place of the allocator's blocks", 0},
    {0},
};

const struct flag heap_fold_flags[] = {
    {"wrapper", FLAG_LIST, "GLOB", "Also fold matching functions into their callers", 0},
    {"no-fold", FLAG_SWITCH, NULL, "Show the allocator's direct callers", 0},
    {0},
};

static bool no_such_mark(const GArray *marks, const char *flag, const char *text, struct error *error)
{
    g_autofree const char **names = g_new0(const char *, marks->len + 1);
    for (guint index = 0; index < marks->len; index++)
        names[index] = g_array_index(marks, struct mark, index).name;
    const char *nearest = text_nearest(text, names);
    if (nearest && strcmp(nearest, text) == 0)
        return error_set(error, "--%s: there is no mark '%s' after --from", flag, text);
    if (nearest)
        return error_set(error, "--%s: there is no mark '%s'. Did you mean '%s'?", flag, text, nearest);
    return error_set(error, "--%s: '%s' is neither a time, such as 1.5s or 2m, nor a mark of this recording",
                     flag, text);
}

static bool read_time(const struct recording *recording, const struct arguments *arguments, const char *flag,
                      uint64_t after, uint64_t *time, struct error *error)
{
    const char *text = arguments_text(arguments, flag, NULL);
    *time = 0;
    if (!text)
        return true;
    if (!recording->has_times)
        return error_set(error, "--%s: %s has no times", flag, recording->name);
    for (guint index = 0; index < recording->marks->len; index++) {
        const struct mark *mark = &g_array_index(recording->marks, struct mark, index);
        if (strcmp(mark->name, text) == 0 && (after == 0 || mark->time > after)) {
            *time = mark->time;
            return true;
        }
    }
    return units_parse_duration(text, time) || no_such_mark(recording->marks, flag, text, error);
}

bool input_window(const struct input *input, const struct arguments *arguments, uint64_t *from, uint64_t *to,
                  struct error *error)
{
    const struct recording *recording = input->recording;
    if (!read_time(recording, arguments, "from", 0, from, error) ||
        !read_time(recording, arguments, "to", *from, to, error))
        return false;
    if (arguments_has(arguments, "to") && *to <= *from)
        return error_set(error, "--to must be later than %s",
                         arguments_has(arguments, "from") ? "--from" : "the start");
    if (*from > recording->duration_ns)
        return error_set(error, "--from is after the recording's end, at %s",
                         units_duration((double)recording->duration_ns).text);
    return true;
}

struct heap_profile *input_heap_profile(const struct input *input, const struct arguments *arguments,
                                        const struct heap_options *wanted, struct error *error)
{
    struct heap_options options = wanted ? *wanted : (struct heap_options){0};
    unsigned contents = input->recording->contents & (CONTENT_HEAP | CONTENT_MAPPINGS);
    options.mappings |= arguments_has(arguments, "mappings") || contents == CONTENT_MAPPINGS;
    options.thread = arguments_text(arguments, "thread", options.thread);
    options.filters = arguments_list(arguments, "filter");
    options.min_size = arguments_number(arguments, "min-size", 0);

    struct suppressions suppressions;
    suppressions_init(&suppressions);
    options.suppressions = &suppressions;
    bool is_ready = input_window(input, arguments, &options.from, &options.to, error);
    /* Only the scan's moment can judge a block, so the replay must go on to it. */
    if (arguments->command->always_scans) {
        options.allocated_until = options.to;
        options.to = 0;
    }
    for (const char *const *path = arguments_list(arguments, "suppress"); is_ready && *path; path++)
        is_ready = suppressions_read(&suppressions, *path, error);
    struct heap_profile *profile =
        is_ready ? heap_profile_build(input->recording, input->symbols, &options, error) : NULL;
    suppressions_deinit(&suppressions);
    return profile;
}

bool input_require_scan(const struct heap_profile *profile, struct error *error)
{
    if (heap_profile_is_scanned(profile))
        return true;
    if (profile->reach && profile->reach->first_failure)
        return error_set(error, "%s", profile->reach->first_failure);
    for (uint32_t index = 0; index < profile->recording->processes->len; index++) {
        const struct process *process = recording_process(profile->recording, index);
        if (process->began_late && process->ended == ENDED_DETACHED)
            return error_set(error,
                             "%s has no scan for leaks, and has been detached. For one: libtrace attach "
                             "--duration 30s --record leaks%s %u",
                             profile->recording->name,
                             profile->recording->processes->len > 1 ? " --tree" : "", process->pid);
    }
    return recording_require(profile->recording, CONTENT_LEAKS, error) &&
           error_set(error, "%s has no scan for leaks of these processes, in this time",
                     profile->recording->name);
}

struct heap_folding *input_heap_folding(const struct heap_profile *profile, const struct arguments *arguments)
{
    struct heap_fold_options options = {arguments_has(arguments, "no-fold"),
                                        arguments_list(arguments, "wrapper")};
    script_runtimes_note_unrecorded(profile);
    return heap_folding_new(profile, &options);
}
