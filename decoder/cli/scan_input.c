#include "decoder/cli/scan_input.h"

#include "decoder/control/live_scan.h"
#include "decoder/read/reader.h"

static GArray *subjects_of(struct recording *recording)
{
    GArray *subjects = g_array_new(false, false, sizeof(struct scan_subject));
    recording_collect(recording, KIND_ROW_LEAKS, subjects);
    return subjects;
}

/* By image id. Returns whether any was running. */
static bool scan_running(struct recording *recording, GHashTable *scans)
{
    g_autoptr(GArray) subjects = subjects_of(recording);
    bool has_running = false;
    for (unsigned index = 0; index < subjects->len; index++) {
        const struct scan_subject *subject = &g_array_index(subjects, struct scan_subject, index);
        const struct process *process = recording_process(recording, subject->process);
        if (!subject->image->is_running || process->ended != ENDED_RUNNING || process->is_background ||
            process->is_tool || !(subject->image->image.identity.recorded & RECORDED_HEAP))
            continue;
        has_running = true;
        struct memory_scan *scan = live_scan(subject);
        if (scan)
            g_hash_table_insert(scans, g_memdup2(&subject->image->id, sizeof subject->image->id), scan);
    }
    return has_running;
}

static void give_scans(struct recording *recording, GHashTable *scans)
{
    g_autoptr(GArray) subjects = subjects_of(recording);
    for (unsigned index = 0; index < subjects->len; index++) {
        struct run_image *image = g_array_index(subjects, struct scan_subject, index).image;
        void *key, *scan;
        if (g_hash_table_steal_extended(scans, &image->id, &key, &scan)) {
            leaks_give_scan(&image->image, scan);
            g_free(key);
        }
    }
}

static GHashTable *new_scans(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)memory_scan_free);
}

static GHashTable *prepared_scans;

/* A recording that does not open is reported when it is opened again. */
void scan_input_prepare(const char *path)
{
    struct error error;
    struct recording *recording = recording_open(&path, 1, &(struct recording_options){0}, &error);
    if (!recording)
        return;
    scan_running(recording, prepared_scans = new_scans());
    recording_close(recording);
}

struct recording *scan_input_open(const char *const *paths, size_t path_count,
                                  const struct recording_options *options, struct error *error)
{
    g_autoptr(GHashTable) scans = g_steal_pointer(&prepared_scans);
    struct recording *recording = recording_open(paths, path_count, options, error);
    if (recording && !scans && scan_running(recording, scans = new_scans())) {
        recording_close(recording);
        recording = recording_open(paths, path_count, options, error);
    }
    if (recording)
        give_scans(recording, scans);
    return recording;
}
