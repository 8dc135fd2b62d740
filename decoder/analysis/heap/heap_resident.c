#include "decoder/analysis/heap/heap_resident.h"

#include <math.h>

#include "decoder/base/compare.h"
#include "decoder/base/units.h"

enum { PARTS_IN_A_FINDING = 3, MAX_TITLE = 100 };

/* Of a run: a heap that stays level for this long is not on its way down. */
#define STEADY_SHARE 0.05

void heap_resident_begin(struct heap_profile *profile, const struct heap_options *options)
{
    if (!options->survey || profile->is_narrowed || profile->is_mappings || options->from || options->to)
        return;
    profile->running = running_processes_find(profile->recording, options->survey == HEAP_SURVEY_PAGES);
    if (options->survey != HEAP_SURVEY_PAGES)
        return;
    profile->breakdowns = g_array_new(false, false, sizeof(struct breakdown));
    g_array_set_clear_func(profile->breakdowns, breakdown_clear);
}

static void finish_breakdown(const struct heap_profile *profile, struct breakdown *breakdown)
{
    breakdown_finish(breakdown);
    /* A sampled total that is too high by chance also leaves bytes for which no page is resident. */
    double live_bytes = breakdown->parts[PART_LIVE] + breakdown->absent_live_bytes;
    if (breakdown->absent_live_bytes < 2 * heap_peak_margin(profile, live_bytes))
        breakdown->absent_live_bytes = 0;
}

void heap_resident_finish(struct heap_profile *profile)
{
    for (guint index = 0; profile->breakdowns && index < profile->breakdowns->len; index++)
        finish_breakdown(profile, &g_array_index(profile->breakdowns, struct breakdown, index));
    struct running_processes *running = profile->running;
    if (!running)
        return;
    running->has_heap = true;
    running->is_estimate = profile->sample_interval > 0;
    running_processes_rank(running);
}

/* A program that frees everything as it exits has much free space for a moment. */
static bool is_steady(const struct heap_profile *profile, const struct breakdown *breakdown)
{
    if (breakdown->process == NO_PROCESS)
        return true;
    const struct heap_timeline *timeline = &profile->timeline;
    uint64_t time = MAX(breakdown->time, timeline->start_time) - timeline->start_time;
    uint32_t first = MIN(time / timeline->slice_ns, timeline->slice_count - 1), end = first;
    double level = breakdown->all_live_bytes, leeway = breakdown_free_bytes(breakdown) / 8;
    while (first > 0 && fabs(timeline->slices[first - 1].live_bytes - level) <= leeway)
        first--;
    while (end < timeline->slice_count && fabs(timeline->slices[end].live_bytes - level) <= leeway)
        end++;
    return end - first >= STEADY_SHARE * timeline->slice_count;
}

static bool is_far_above(double extra_bytes, double live_bytes)
{
    return extra_bytes >= MAX(MAP_MIN_RESIDENT_BYTES, live_bytes);
}

bool heap_resident_is_fragmented(const struct heap_profile *profile, const struct breakdown *breakdown)
{
    return is_far_above(breakdown->pinned_bytes, breakdown->parts[PART_LIVE]) &&
           is_steady(profile, breakdown);
}

const struct breakdown *heap_resident_breakdown(const struct heap_profile *profile)
{
    const struct breakdown *largest = NULL, *fragmented = NULL;
    for (guint index = 0; profile->breakdowns && index < profile->breakdowns->len; index++) {
        const struct breakdown *each = &g_array_index(profile->breakdowns, struct breakdown, index);
        if (!largest || each->resident_bytes > largest->resident_bytes)
            largest = each;
        if (heap_resident_is_fragmented(profile, each) &&
            (!fragmented || each->pinned_bytes > fragmented->pinned_bytes))
            fragmented = each;
    }
    return fragmented ? fragmented : largest;
}

const char *heap_resident_why_unmeasured(const struct heap_profile *profile)
{
    if (profile->running)
        return running_process_at(profile->running, 0)->unreadable;
    if (profile->largest_process_bytes == 0)
        return "the recording has no reading of it";
    if (profile->largest_process_bytes < MAP_MIN_RESIDENT_BYTES)
        return "no process reached 24 MiB. A running one is measured at any size";
    return "the recording has no memory map from that time. A running process is always measured";
}

static int compare_worst_first(const void *left, const void *right)
{
    double a = ((const struct pin *)left)->pinned_bytes, b = ((const struct pin *)right)->pinned_bytes;
    return COMPARE(b, a);
}

static int compare_lines(const void *left, const void *right)
{
    return compare_worst_first(&((const struct pinning_line *)left)->sum,
                               &((const struct pinning_line *)right)->sum);
}

GArray *heap_resident_pinning_lines(const struct heap_profile *profile, const struct heap_folding *folding,
                                    const struct breakdown *breakdown)
{
    GArray *lines = g_array_new(false, false, sizeof(struct pinning_line));
    g_autoptr(GHashTable) numbers = g_hash_table_new(frame_line_hash, frame_line_equal);
    g_autoptr(GArray) pins = g_array_copy(breakdown->pins);
    g_array_sort(pins, compare_worst_first);
    for (guint index = 0; index < pins->len; index++) {
        const struct pin *pin = &g_array_index(pins, struct pin, index);
        const struct frame *frame = frame_walk_frame(profile, folding->charged[pin->site]);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, frame));
        if (!number) {
            struct pinning_line line = {frame, {.site = pin->site}};
            number = g_array_append_val(lines, line)->len;
            g_hash_table_insert(numbers, (void *)frame, GUINT_TO_POINTER(number));
        }
        struct pin *sum = &g_array_index(lines, struct pinning_line, number - 1).sum;
        sum->pinned_bytes += pin->pinned_bytes;
        sum->blocks += pin->blocks;
        sum->bytes += pin->bytes;
    }
    g_array_sort(lines, compare_lines);
    guint count = MIN(lines->len, heap_resident_is_fragmented(profile, breakdown));
    while (count < lines->len && g_array_index(lines, struct pinning_line, count).sum.pinned_bytes >=
                                     breakdown->resident_bytes / 1000)
        count++;
    g_array_set_size(lines, count);
    return lines;
}

static GString *say_resident(const struct heap_profile *profile, uint32_t process, double bytes)
{
    GString *text = g_string_new(units_size(bytes).text);
    g_string_append(text, process == NO_PROCESS ? " is resident" : " was resident");
    if (process != NO_PROCESS && profile->recording->processes->len > 1)
        g_string_append_printf(text, " in process %u", recording_process(profile->recording, process)->pid);
    return text;
}

static void append_largest_parts(GString *text, const struct breakdown *breakdown)
{
    double parts[PART_COUNT];
    memcpy(parts, breakdown->parts, sizeof parts);
    parts[PART_LIVE] = 0;
    for (size_t count = 0; count < PARTS_IN_A_FINDING; count++) {
        enum resident_part largest = 0;
        for (enum resident_part part = 0; part < PART_COUNT; part++)
            largest = parts[part] > parts[largest] ? part : largest;
        if (count > 0 && parts[largest] < breakdown->resident_bytes / 20)
            break;
        g_string_append_printf(text, ", %s of %s", units_size(parts[largest]).text,
                               resident_part_words[largest].name);
        parts[largest] = 0;
    }
    g_string_append_c(text, '.');
}

/* What a process had before an attach is no riddle, and has a note of its own. */
static double bytes_before_attach(const struct heap_profile *profile, uint32_t process)
{
    if (process != NO_PROCESS)
        return (double)recording_process(profile->recording, process)->earlier_bytes;
    double sum = 0;
    for (uint32_t index = 0; index < profile->recording->processes->len; index++)
        if (running_processes_get(profile->running, index))
            sum += (double)recording_process(profile->recording, index)->earlier_bytes;
    return sum;
}

static struct resident_finding unmeasured_finding(const struct heap_profile *profile)
{
    struct resident_finding finding = {.site = NO_SITE};
    double bytes = profile->largest_process_bytes, peak = profile->totals.peak_bytes;
    double earlier = bytes > 0 ? bytes_before_attach(profile, profile->largest_process) : 0;
    if (!is_far_above(bytes - earlier - peak, earlier + peak))
        return finding;
    finding.text = say_resident(profile, profile->largest_process, bytes);
    g_string_append_printf(finding.text,
                           ", far above the heap's peak of %s. What else it was is not known: %s.",
                           units_size(peak).text, heap_resident_why_unmeasured(profile));
    return finding;
}

struct resident_finding heap_resident_finding(const struct heap_profile *profile,
                                              const struct heap_folding *folding)
{
    struct resident_finding finding = {.site = NO_SITE};
    const struct breakdown *breakdown = heap_resident_breakdown(profile);
    if (!profile->breakdowns)
        return finding;
    if (!breakdown)
        return unmeasured_finding(profile);
    double live = breakdown->parts[PART_LIVE], extra = breakdown->resident_bytes - live;
    if (!is_steady(profile, breakdown))
        extra -= breakdown_free_bytes(breakdown);
    if (breakdown->process != NO_PROCESS && breakdown->unplaced)
        extra -= MIN(MAX(profile->totals.peak_bytes - live, 0), breakdown->parts[PART_UNKNOWN]);
    double earlier = bytes_before_attach(profile, breakdown->process);
    if (!is_far_above(extra - earlier, live + earlier))
        return breakdown->process != NO_PROCESS &&
                       breakdown->resident_bytes < profile->largest_process_bytes / 2
                   ? unmeasured_finding(profile)
                   : finding;
    finding.text = say_resident(profile, breakdown->process, breakdown->resident_bytes);
    /* The summary has the highest and the last reading, and this may be neither. */
    if (breakdown->process != NO_PROCESS)
        g_string_append_printf(finding.text, " at %s", units_duration((double)breakdown->time).text);
    g_string_append_printf(finding.text, ": %s%s of live blocks", profile->sample_interval ? "about " : "",
                           units_size(live).text);
    append_largest_parts(finding.text, breakdown);
    if (breakdown->parts[PART_UNKNOWN] >= extra / 4 && breakdown->unplaced)
        g_string_append_printf(finding.text, " %s", breakdown_unplaced_text(breakdown->unplaced));
    if (!heap_resident_is_fragmented(profile, breakdown))
        return finding;
    g_autoptr(GArray) lines = heap_resident_pinning_lines(profile, folding, breakdown);
    const struct pin *worst = &g_array_index(lines, struct pinning_line, 0).sum;
    g_string_append_printf(
        finding.text,
        " This is fragmentation: %s of the free space is pinned by %s surviving block%s (%s) "
        "from one line.",
        units_size(worst->pinned_bytes).text, units_count(worst->blocks).text, units_plural(worst->blocks),
        units_size(worst->bytes).text);
    return (struct resident_finding){finding.text, true, worst->site};
}

struct resident_finding heap_resident_largest_process(const struct heap_profile *profile)
{
    const struct running_processes *running = profile->running;
    const struct running_process *largest = running_process_at(running, 0);
    if (largest->live_bytes <= 0)
        return (struct resident_finding){.site = NO_SITE};
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "Process %u (%.*s) holds %s%s, %s of the running processes' heap. Its largest stack:",
                    recording_process(profile->recording, largest->process)->pid, MAX_TITLE, largest->title,
                    running->is_estimate ? "about " : "", units_size(largest->live_bytes).text,
                    units_percent(largest->live_bytes, running->live_bytes).text);
    return (struct resident_finding){text, false, largest->largest_site};
}
