#include "decoder/analysis/heap/scan_caveats.h"

#include "decoder/base/units.h"

/* Frees the text. */
static void add_problem(const struct heap_profile *profile, const struct heap_options *options, char *text)
{
    if (options->scans == SCANS_REQUIRED)
        problems_add_loss_in(&profile->recording->problems, CONTENT_LEAKS, "%s", text);
    else
        problems_add_note(&profile->recording->problems, "%s", text);
    g_free(text);
}

static const char *why_blocks_are_unknown(const struct heap_profile *profile,
                                          const struct scan_subject *subject)
{
    const struct image_identity *identity = &subject->image->image.identity;
    if (identity->sample_interval)
        return "the heap was sampled. Record without --sample to find all";
    if (subject->scan->flags & SCAN_IS_SAMPLED)
        return "the live blocks outgrew the ring, which then sampled them. Raise --max-size";
    if (subject->scan->flags & SCAN_BEGAN_LATE)
        return "recording began after the program did. Record from its start to find all";
    if (profile->recording->damaged)
        return "the recording is damaged. `libtrace verify` says where";
    if (subject->has_unseen_blocks)
        return "recording was paused or reset, or lost events. Record the whole run to find all";
    if (identity->max_size)
        return "under a ring, a forked process does not know its parent's blocks. Record without --max-size";
    return "the blocks of a forked process's parent are not all known. Run `libtrace leaks` on the whole "
           "tree";
}

static void add_lower_bound(struct heap_profile *profile, const struct heap_options *options,
                            const char *reason)
{
    profile->reach->is_lower_bound = true;
    add_problem(profile, options, g_strdup_printf("what is lost is a lower bound, as %s", reason));
}

void scan_caveats_add_scan(struct heap_profile *profile, const struct heap_options *options,
                           const struct scan_subject *subject, bool lacks_blocks, bool has_unknown_allocator)
{
    struct heap_reach *reach = profile->reach;
    const struct memory_scan *scan = subject->scan;
    *(scan->is_live ? &reach->live_scans : &reach->exit_scans) += 1;
    reach->longest_pause_ns = MAX(reach->longest_pause_ns, scan->pause_ns);
    if (scan->pause_cause)
        problems_add_note(&profile->recording->problems,
                          "process %u was stopped for the whole of its scan, as %s",
                          subject->image->process.pid, scan->pause_cause);
    if (lacks_blocks)
        add_lower_bound(profile, options, why_blocks_are_unknown(profile, subject));
    else if (has_unknown_allocator || scan->flags & SCAN_LACKS_RANGES)
        add_lower_bound(
            profile, options,
            "the allocator's memory cannot be told from the program's, so that freed blocks count as "
            "roots. Use glibc's allocator, or jemalloc, mimalloc or tcmalloc as a shared library");
}

void scan_caveats_add_damaged(struct heap_profile *profile, const struct scan_subject *subject)
{
    image_add_damage(subject->image, "its scan for leaks is damaged, and is left out");
    profile->reach->unscanned++;
    profile->reach->first_failure = "a scan is damaged";
}

static bool has_forked(const struct recording *recording, uint32_t parent)
{
    for (uint32_t index = parent + 1; index < recording->processes->len; index++)
        if (recording_process(recording, index)->parent == parent &&
            recording_process(recording, index)->is_forked)
            return true;
    return false;
}

/* NULL if it has a scan or needs none. A process that leaves through daemon() passes no hook on its way out,
 * and its heap goes on in the child. */
static const char *why_unscanned(const struct recording *recording, const struct scan_subject *subject)
{
    const struct process *process = recording_process(recording, subject->process);
    if (recording_is_background(recording, subject->process))
        return NULL;
    if (subject->scan)
        return subject->scan->failure;
    bool is_detached = control_state_of(subject->image->state.control) == CONTROL_DETACHED;
    if (process->ended == ENDED_DETACHED ||
        (is_detached && (subject->was_to_be_scanned || process->ended == ENDED_RUNNING)))
        return "it has been detached, and no scan of a running process is stored. Run `libtrace leaks` "
               "before `control detach`, or `libtrace attach "
               "--duration 30s --record leaks PID`";
    if (process->ended == ENDED_RUNNING && !process->open_file)
        return "a snapshot has none of its memory. Run `libtrace leaks` on the recording that it was taken "
               "from";
    if (process->ended == ENDED_RUNNING)
        return "it was still running. `libtrace leaks` scans a running process, and so does --scan";
    if (process->ended == ENDED_EXEC || !subject->was_to_be_scanned ||
        (process->ended == ENDED_EXIT && !subject->image->state.stop &&
         has_forked(recording, subject->process)))
        return NULL;
    if (process->ended == ENDED_EXIT)
        return "its recording ended before it did, or it left by a system call of its own. Run `libtrace "
               "leaks` "
               "while it runs";
    return "it was ended by a signal. Have it exit, or run `libtrace leaks` while it runs";
}

/* One problem for each reason, however many processes have it. */
void scan_caveats_add_unscanned(struct heap_profile *profile, const struct heap_options *options,
                                const GArray *subjects)
{
    struct recording *recording = profile->recording;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    for (unsigned index = 0; index < subjects->len; index++) {
        struct scan_subject *subject = &g_array_index(subjects, struct scan_subject, index);
        char *reason = (char *)why_unscanned(recording, subject);
        unsigned count = reason ? GPOINTER_TO_UINT(g_hash_table_lookup(counts, reason)) : 0;
        if (reason && g_hash_table_insert(counts, reason, GUINT_TO_POINTER(count + 1)))
            g_ptr_array_add(firsts, subject);
    }
    for (unsigned index = 0; index < firsts->len; index++) {
        const struct scan_subject *subject = g_ptr_array_index(firsts, index);
        const char *reason = why_unscanned(recording, subject);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, reason));
        g_autofree char *others = g_strdup_printf(" (nor were %s more)", units_count(count - 1).text);
        char *text = g_strdup_printf("process %u was not scanned for leaks%s: %s",
                                     subject->image->process.pid, count > 1 ? others : "", reason);
        profile->reach->unscanned += count;
        if (!profile->reach->first_failure)
            profile->reach->first_failure = interned_add_string(&recording->interned, text, strlen(text));
        add_problem(profile, options, text);
    }
}
