/* The file of Valgrind's massif: snapshots of the heap, some with a tree from the allocating lines outward.
 */
#include <inttypes.h>

#include "decoder/base/compare.h"
#include "decoder/base/text.h"
#include "decoder/report/export/exports.h"

/* As massif's defaults. */
enum { MAX_SNAPSHOTS = 100, DETAILED_EVERY = 10, MAX_DEPTH = 30, THRESHOLD_PERCENT = 1 };

/* In a shorter run, whole milliseconds are too coarse, so time is counted in bytes allocated. */
#define LEAST_TIMED_NS UINT64_C(200000000)

struct massif {
    FILE *out;
    const struct heap_profile *heap;
    const struct heap_timeline *timeline;
    bool counts_milliseconds;
    unsigned snapshot_count;
    int64_t threshold;
};

/* A stack's bytes, and how far out the tree has followed it. */
struct share {
    struct frame_walk walk;
    int64_t bytes;
};

struct branch {
    const struct frame *frame;
    int64_t bytes;
    GArray *shares; /* of the stacks that go on beyond the frame */
};

static void free_branch(gpointer branch)
{
    g_array_unref(((struct branch *)branch)->shares);
    g_free(branch);
}

static gint compare_branches(gconstpointer a, gconstpointer b)
{
    int64_t first = (*(const struct branch *const *)a)->bytes,
            second = (*(const struct branch *const *)b)->bytes;
    return COMPARE(second, first);
}

static GPtrArray *split_by_line(const struct heap_profile *heap, const GArray *shares)
{
    GPtrArray *branches = g_ptr_array_new_with_free_func(free_branch);
    g_autoptr(GHashTable) by_line = g_hash_table_new(frame_line_hash, frame_line_equal);
    for (size_t index = 0; index < shares->len; index++) {
        struct share share = g_array_index(shares, struct share, index);
        const struct frame *frame = frame_walk_frame(heap, share.walk);
        struct branch *branch = g_hash_table_lookup(by_line, frame);
        if (!branch) {
            branch = g_new(struct branch, 1);
            *branch = (struct branch){frame, 0, g_array_new(false, false, sizeof share)};
            g_hash_table_insert(by_line, (gpointer)frame, branch);
            g_ptr_array_add(branches, branch);
        }
        branch->bytes += share.bytes;
        if (share.walk.stack && (share.walk = frame_walk_next(heap, share.walk)).stack)
            g_array_append_val(branch->shares, share);
    }
    g_ptr_array_sort(branches, compare_branches);
    return branches;
}

/* ms_print takes the rest of a line after '#' for a comment. */
static char *make_safe(const char *text)
{
    return g_strdelimit(text_printable(text), "#", '_');
}

static char *describe(const struct frame *frame)
{
    g_autofree char *text = frame->file
                                ? g_strdup_printf("0x%" PRIX64 ": %s (%s:%u)", frame->address,
                                                  frame->function, text_base_name(frame->file), frame->line)
                                : g_strdup_printf("0x%" PRIX64 ": %s (in %s)", frame->address,
                                                  frame->function, frame->module ? frame->module : "???");
    return make_safe(text);
}

static void write_node(const struct massif *massif, const char *words, int64_t bytes, const GArray *shares,
                       int depth)
{
    g_autoptr(GPtrArray) branches =
        depth < MAX_DEPTH ? split_by_line(massif->heap, shares) : g_ptr_array_new();
    size_t shown = 0;
    int64_t rest = 0;
    for (size_t index = 0; index < branches->len; index++) {
        const struct branch *branch = g_ptr_array_index(branches, index);
        if (branch->bytes >= massif->threshold)
            shown++;
        else
            rest += branch->bytes;
    }
    size_t hidden = branches->len - shown;
    fprintf(massif->out, "%*sn%zu: %" PRId64 " %s\n", depth, "", shown + (hidden > 0), bytes, words);
    for (size_t index = 0; index < shown; index++) {
        const struct branch *branch = g_ptr_array_index(branches, index);
        g_autofree char *description = describe(branch->frame);
        write_node(massif, description, branch->bytes, branch->shares, depth + 1);
    }
    if (hidden > 0)
        fprintf(massif->out, "%*sn0: %" PRId64 " in %zu place%s below massif's threshold (%d.00%%)\n",
                depth + 1, "", rest, hidden, hidden > 1 ? "s, all" : ",", THRESHOLD_PERCENT);
}

/* At the end of a slice, or with AT_PEAK at the peak. */
#define AT_PEAK UINT32_MAX

static double bytes_of_site(const struct massif *massif, uint32_t site, uint32_t slice)
{
    if (slice == AT_PEAK)
        return heap_profile_site(massif->heap, site)->cost.peak_bytes;
    struct heap_changes changes = heap_timeline_changes(massif->timeline, site);
    double bytes = 0;
    for (size_t index = 0; index < changes.count && changes.items[index].slice <= slice; index++)
        bytes += changes.items[index].live_change;
    return bytes;
}

static void write_tree(struct massif *massif, uint32_t slice, int64_t total)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(struct share));
    double remainder = 0;
    for (uint32_t site = 0; site < massif->heap->sites->len; site++) {
        const struct share share = {{.stack = heap_profile_site(massif->heap, site)->stack},
                                    export_round(bytes_of_site(massif, site, slice), &remainder)};
        if (share.bytes > 0)
            g_array_append_val(shares, share);
    }
    massif->threshold = total / 100 * THRESHOLD_PERCENT;
    write_node(massif, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.", total, shares, 0);
}

static void write_snapshot(struct massif *massif, double time, double bytes, uint32_t slice, bool is_detailed)
{
    int64_t total = export_round(bytes, &(double){0});
    is_detailed &= total > 0;
    fprintf(massif->out,
            "#-----------\nsnapshot=%u\n#-----------\ntime=%.0f\nmem_heap_B=%" PRId64
            "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
            massif->snapshot_count++, time, total,
            !is_detailed       ? "empty"
            : slice == AT_PEAK ? "peak"
                               : "detailed");
    if (is_detailed)
        write_tree(massif, slice, total);
}

static uint32_t find_peak_slice(const struct heap_timeline *timeline)
{
    uint32_t peak = 0;
    for (uint32_t slice = 1; slice < timeline->slice_count; slice++)
        if (timeline->slices[slice].highest_bytes > timeline->slices[peak].highest_bytes)
            peak = slice;
    return peak;
}

static void write_snapshots(struct massif *massif)
{
    const struct heap_profile *heap = massif->heap;
    const struct heap_timeline *timeline = massif->timeline;
    uint32_t stride = timeline->slice_count / (MAX_SNAPSHOTS - 2) + 1, peak_slice = find_peak_slice(timeline);
    double time = massif->counts_milliseconds ? floor((double)timeline->start_time / 1e6) : 0;
    write_snapshot(massif, time, 0, 0, false);
    for (uint32_t slice = 0; slice < timeline->slice_count; slice++) {
        if (massif->counts_milliseconds)
            time = floor((double)MIN(heap_timeline_end_of(timeline, slice), heap->end_time) / 1e6);
        else
            time += timeline->slices[slice].bytes;
        bool is_last = slice + 1 == timeline->slice_count;
        if (slice == peak_slice)
            write_snapshot(massif, time, heap->totals.peak_bytes, AT_PEAK, true);
        if (is_last || slice % stride == stride - 1)
            write_snapshot(massif, time, timeline->slices[slice].live_bytes, slice,
                           is_last || massif->snapshot_count % DETAILED_EVERY == 0);
    }
}

void export_massif(FILE *out, const struct heap_profile *heap)
{
    const struct recording *recording = heap->recording;
    struct massif massif = {.out = out, .heap = heap};
    massif.counts_milliseconds =
        recording->has_times && heap->end_time - heap->timeline.start_time >= LEAST_TIMED_NS;
    massif.timeline =
        !massif.counts_milliseconds && heap->by_work.slice_count ? &heap->by_work : &heap->timeline;
    g_autofree char *command =
        make_safe(recording->processes->len ? recording_process(recording, 0)->command : "");
    fprintf(out, "desc: (recorded by libtrace)\ncmd: %s\ntime_unit: %s\n", command,
            massif.counts_milliseconds ? "ms" : "B");
    write_snapshots(&massif);
}
