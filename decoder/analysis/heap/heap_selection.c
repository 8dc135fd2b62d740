#include "decoder/analysis/heap/heap_selection.h"

#include <fnmatch.h>

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/base/text.h"

static void append(GByteArray *array, bool is_selected)
{
    g_byte_array_append(array, &(guint8){is_selected}, 1);
}

bool thread_matches(const struct thread *thread, const char *wanted)
{
    guint64 tid;
    if (g_ascii_string_to_unsigned(wanted, 10, 0, UINT32_MAX, &tid, NULL) && tid == thread->tid)
        return true;
    return thread->name && fnmatch(wanted, thread->name, 0) == 0;
}

bool heap_selection_has_thread(struct heap_selection *selection, uint32_t thread)
{
    const char *wanted = selection->options->thread;
    if (!wanted)
        return true;
    const struct recording *recording = selection->profile->recording;
    while (selection->threads->len <= thread)
        append(selection->threads,
               thread_matches(recording_thread(recording, selection->threads->len), wanted));
    return selection->threads->data[thread];
}

static bool path_matches(const char *glob, const char *path)
{
    return path && (fnmatch(glob, path, 0) == 0 || fnmatch(glob, text_base_name(path), 0) == 0);
}

static bool frame_matches(struct symbols *symbols, const struct frame *frame, const char *glob)
{
    if (frame_function_matches(symbols, frame, glob) || path_matches(glob, frame->file) ||
        path_matches(glob, frame->module))
        return true;
    if (!frame->file || !strchr(glob, ':'))
        return false;
    g_autofree char *position = g_strdup_printf("%s:%u", frame->file, frame->line);
    return path_matches(glob, position);
}

static bool location_matches(const struct heap_selection *selection, uint32_t number)
{
    const struct heap_profile *profile = selection->profile;
    struct frames frames =
        symbols_frames(profile->symbols, interned_location(&profile->recording->interned, number));
    for (const char *const *glob = selection->options->filters; *glob; glob++)
        for (size_t index = 0; index < frames.count; index++)
            if (frame_matches(profile->symbols, &frames.items[index], *glob))
                return true;
    return false;
}

typedef bool frame_test(struct symbols *symbols, const struct frame *frame, const char *glob);

static bool any_frame_matches(const struct heap_profile *profile, frame_test *matches, const char *glob)
{
    const struct interned *interned = &profile->recording->interned;
    for (uint32_t number = 0; number < interned->locations->len; number++) {
        struct frames frames = symbols_frames(profile->symbols, interned_location(interned, number));
        for (size_t index = 0; index < frames.count; index++)
            if (matches(profile->symbols, &frames.items[index], glob))
                return true;
    }
    return false;
}

static void note_unmatched(const struct heap_profile *profile, const char *flag, const char *const *globs,
                           frame_test *matches)
{
    if (!globs || !*globs)
        return;
    const GPtrArray *locations = profile->recording->interned.locations;
    symbols_prepare(profile->symbols, (const struct location *const *)locations->pdata, locations->len,
                    SYMBOLS_FRAMES);
    for (; *globs; globs++)
        if (!any_frame_matches(profile, matches, *globs))
            problems_add_note(&profile->recording->problems,
                              "--%s '%s' matched no frame. A glob must match a whole name: write '*part*' "
                              "for a part of one.",
                              flag, *globs);
}

void heap_note_unmatched_filters(const struct heap_profile *profile, const char *const *globs)
{
    note_unmatched(profile, "filter", globs, frame_matches);
}

void heap_note_unmatched_wrappers(const struct heap_profile *profile, const char *const *globs)
{
    note_unmatched(profile, "wrapper", globs, frame_function_matches);
}

static bool has_filters(const struct heap_options *options)
{
    return options->filters && options->filters[0];
}

bool heap_selection_has_stack(struct heap_selection *selection, uint32_t stack)
{
    if (!has_filters(selection->options))
        return true;
    while (selection->stacks->len <= stack) {
        struct stack_node node =
            interned_stack(&selection->profile->recording->interned, selection->stacks->len);
        while (selection->locations->len <= node.location)
            append(selection->locations, location_matches(selection, selection->locations->len));
        append(selection->stacks,
               selection->stacks->data[node.parent] || selection->locations->data[node.location]);
    }
    return selection->stacks->data[stack];
}

static bool any_thread_matches(const struct recording *recording, const char *wanted)
{
    for (uint32_t thread = 0; thread < recording->threads->len; thread++)
        if (thread_matches(recording_thread(recording, thread), wanted))
            return true;
    return false;
}

bool heap_selection_init(struct heap_selection *selection, const struct heap_profile *profile,
                         const struct heap_options *options, struct error *error)
{
    if (options->thread && !any_thread_matches(profile->recording, options->thread))
        return error_set(error, "no thread has the id or name '%s'. `libtrace info` lists them.",
                         options->thread);
    *selection =
        (struct heap_selection){profile, options, g_byte_array_new(), g_byte_array_new(), g_byte_array_new()};
    append(selection->stacks, false);
    if (has_filters(options)) {
        const GPtrArray *locations = profile->recording->interned.locations;
        symbols_prepare(profile->symbols, (const struct location *const *)locations->pdata, locations->len,
                        SYMBOLS_FRAMES);
    }
    return true;
}

void heap_selection_deinit(struct heap_selection *selection)
{
    g_byte_array_unref(selection->threads);
    g_byte_array_unref(selection->locations);
    g_byte_array_unref(selection->stacks);
}
