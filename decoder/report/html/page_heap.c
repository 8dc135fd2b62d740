#include <math.h>

#include "decoder/analysis/heap/heap_findings.h"
#include "decoder/base/compare.h"
#include "decoder/base/units.h"
#include "decoder/report/heap/heap_json.h"
#include "decoder/report/html/flame_tree.h"
#include "decoder/report/html/page_changes.h"

/* The weights of a flame graph are the first four rankings; a baseline's follow them. */
enum { WEIGHT_COUNT = HEAP_SORT_ALLOCATIONS + 1, CHARTED_ROWS = 7 };
enum view { VIEW_TOP_DOWN, VIEW_INVERTED, VIEW_ROWS, VIEW_COUNT };

static void prepare_frames(const struct heap_profile *profile)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, profile->sites->len);
    for (uint32_t site = 0; site < profile->sites->len; site++)
        stacks[site] = heap_profile_site(profile, site)->stack;
    heap_frames_prepare(profile, stacks, profile->sites->len, true);
}

static void add_stacks(struct page *page, struct flame_stacks *stacks, const struct heap_rows *rows,
                       size_t first_weight)
{
    const struct heap_profile *profile = rows->profile;
    prepare_frames(profile);
    /* One more than is kept, so that the gap falls within the middle that flame_stacks_end takes out. */
    struct stack_ends ends;
    stack_ends_init(&ends, &profile->recording->interned, FLAME_END_FRAMES + 1);
    for (uint32_t index = 0; index < profile->sites->len; index++) {
        const struct heap_site *site = heap_profile_site(profile, index);
        struct frame_walk charged = rows->folding->charged[index], walk = {site->stack, 0};
        uint32_t depth = 0, folded = 0;
        do {
            uint32_t frame =
                page_frames_add(&page->frames, profile->symbols, frame_walk_frame(profile, walk));
            g_array_append_val(stacks->paths, frame);
            folded = walk.stack == charged.stack && walk.depth == charged.depth ? depth : folded;
            depth++;
        } while (walk.stack && (walk = frame_walk_next_at_ends(profile, &ends, site->stack, walk)).stack);
        double *weights = flame_stacks_end(stacks, folded) + first_weight;
        for (enum heap_sort sort = 0; sort < (enum heap_sort)WEIGHT_COUNT; sort++)
            weights[sort] = heap_cost_weight(&site->cost, sort);
    }
    stack_ends_deinit(&ends);
}

static void write_series(struct json *json, const char *key, const double *series, size_t count)
{
    json_begin_array(json, key);
    for (size_t index = 0; index < count; index++)
        json_double(json, NULL, round(series[index]));
    json_end_array(json);
}

static void write_findings(struct page *page, struct heap_rows *rows)
{
    struct json *json = &page->json;
    g_autoptr(GArray) findings = heap_findings(rows);
    json_begin_array(json, "findings");
    for (unsigned index = 0; index < findings->len; index++) {
        const struct finding *finding = &g_array_index(findings, struct finding, index);
        json_begin_object(json, NULL);
        heap_json_finding(json, finding, page_write_frame_element, page);
        write_series(json, "series", finding->series, finding->series_count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_cost(struct json *json, const char *key, const struct heap_cost *cost, double growth)
{
    double figures[HEAP_SORT_GROWTH + 1] = {[HEAP_SORT_GROWTH] = growth};
    for (enum heap_sort sort = 0; sort < HEAP_SORT_GROWTH; sort++)
        figures[sort] = heap_cost_weight(cost, sort);
    write_series(json, key, figures, G_N_ELEMENTS(figures));
}

/* Takes from the top of every ranking. Returns struct heap_row. */
static GArray *choose_rows(struct page *page, struct heap_rows *rows)
{
    GArray *chosen = g_array_new(false, false, sizeof(struct heap_row));
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    size_t from_each = rows->count <= page->limits.rows ? rows->count : page->limits.rows / 3;
    for (enum heap_sort sort = 0; sort <= HEAP_SORT_GROWTH; sort++) {
        heap_rows_sort(rows, sort);
        for (size_t index = 0; index < from_each; index++) {
            if (g_hash_table_add(taken, (void *)rows->items[index].sites))
                g_array_append_val(chosen, rows->items[index]);
        }
    }
    if (chosen->len < rows->count)
        page_note_pruned(page,
                         "The heap's table and the source gutters have %s of %s lines: the first %s of "
                         "each ranking.",
                         units_count(chosen->len).text, units_count((double)rows->count).text,
                         units_count((double)from_each).text);
    return chosen;
}

static GArray *changes_of_rows(const struct heap_profile *profile, const GArray *chosen)
{
    g_autofree uint32_t *groups = g_new(uint32_t, profile->sites->len);
    for (uint32_t site = 0; site < profile->sites->len; site++)
        groups[site] = NO_SITE;
    for (uint32_t index = 0; index < chosen->len; index++) {
        const struct heap_row *row = &g_array_index(chosen, struct heap_row, index);
        for (uint32_t site = 0; site < row->site_count; site++)
            groups[row->sites[site]] = index;
    }
    return page_changes_group(&profile->timeline, groups, profile->sites->len);
}

static void write_rows(struct page *page, const GArray *chosen)
{
    json_begin_array(&page->json, "frames");
    for (uint32_t index = 0; index < chosen->len; index++)
        page_write_frame(page, NULL, g_array_index(chosen, struct heap_row, index).frame);
    json_end_array(&page->json);
    json_begin_array(&page->json, "costs");
    for (uint32_t index = 0; index < chosen->len; index++) {
        const struct heap_row *row = &g_array_index(chosen, struct heap_row, index);
        write_cost(&page->json, NULL, &row->cost, row->growth.per_second);
    }
    json_end_array(&page->json);
}

struct layer {
    uint32_t row;
    double size; /* its mean height in the chart, and a part of its greatest, so that a brief peak counts */
    const struct heap_change *changes, *end;
};

static int compare_sizes(const void *left, const void *right)
{
    return COMPARE(((const struct layer *)right)->size, ((const struct layer *)left)->size);
}

/* What the row held at the highest moment of each slice. */
static void layer_series(const struct layer *layer, uint32_t slice_count, double *series)
{
    const struct heap_change *next = layer->changes;
    double live = 0;
    for (uint32_t slice = 0; slice < slice_count; slice++) {
        series[slice] = live;
        if (next < layer->end && next->slice == slice) {
            series[slice] += next->until_highest;
            live += next++->live_change;
        }
    }
}

static GArray *ranked_layers(const GArray *changes, uint32_t slice_count)
{
    GArray *layers = g_array_new(false, false, sizeof(struct layer));
    for (guint index = 0; index < changes->len;) {
        const struct heap_change *first = &g_array_index(changes, struct heap_change, index);
        struct layer layer = {first->site, 0, first, first};
        for (; index < changes->len && layer.end->site == layer.row; index++)
            layer.end++;
        double series[HEAP_MAX_SLICES], highest = 0;
        layer_series(&layer, slice_count, series);
        for (uint32_t slice = 0; slice < slice_count; slice++) {
            layer.size += series[slice] / slice_count;
            highest = MAX(highest, series[slice]);
        }
        layer.size += highest / 4;
        if (highest > 0)
            g_array_append_val(layers, layer);
    }
    g_array_sort(layers, compare_sizes);
    return layers;
}

/* The rows that fill most of the chart. */
static void write_layers(struct json *json, const GArray *changes, uint32_t slice_count)
{
    g_autoptr(GArray) layers = ranked_layers(changes, slice_count);
    json_begin_array(json, "layers");
    for (guint index = 0; index < MIN(layers->len, CHARTED_ROWS); index++) {
        const struct layer *layer = &g_array_index(layers, struct layer, index);
        double series[HEAP_MAX_SLICES];
        layer_series(layer, slice_count, series);
        json_begin_object(json, NULL);
        json_unsigned(json, "row", layer->row);
        write_series(json, "highest", series, slice_count);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_timeline(struct page *page, const struct page_steps *steps)
{
    const struct heap_timeline *timeline = steps->timeline;
    double highest[HEAP_MAX_SLICES], resident[HEAP_MAX_SLICES];
    for (uint32_t slice = 0; slice < timeline->slice_count; slice++) {
        highest[slice] = timeline->slices[slice].highest_bytes;
        resident[slice] = timeline->slices[slice].resident_bytes;
    }
    json_unsigned(&page->json, "start", timeline->start_time);
    json_unsigned(&page->json, "sliceNs", timeline->slice_ns);
    json_unsigned(&page->json, "slicesPerStep", steps->slices_per_step);
    write_series(&page->json, "highest", highest, timeline->slice_count);
    write_series(&page->json, "resident", resident, timeline->slice_count);
    if (steps->slices_per_step > 1)
        page_note_pruned(page, "A time range moves in steps of %s.",
                         units_duration((double)timeline->slice_ns * steps->slices_per_step).text);
}

static void write_views(struct page *page, struct heap_rows *rows, const struct flame_stacks *stacks)
{
    static const char *const keys[] = {"topDown", "inverted", "rows"};
    static const char *const titles[] = {"heap's flame graph", "heap's inverted flame graph"};
    const struct heap_profile *profile = rows->profile;
    g_autoptr(GArray) chosen = choose_rows(page, rows);
    struct flame_tree trees[VIEW_ROWS];
    GArray *changes[VIEW_COUNT] = {[VIEW_ROWS] = changes_of_rows(profile, chosen)};
    for (enum view view = 0; view < VIEW_ROWS; view++) {
        flame_tree_init(&trees[view], stacks, page, view == VIEW_INVERTED);
        changes[view] = page_changes_group(&profile->timeline, trees[view].ends, profile->sites->len);
    }
    const struct page_steps steps =
        page_steps_choose(&profile->timeline, changes, VIEW_COUNT, page->limits.changes);
    write_timeline(page, &steps);
    write_layers(&page->json, changes[VIEW_ROWS], profile->timeline.slice_count);

    /* Rows first: files are embedded in the order in which they are named. */
    for (int view = VIEW_ROWS; view >= 0; view--) {
        json_begin_object(&page->json, keys[view]);
        if (view == VIEW_ROWS) {
            write_rows(page, chosen);
        } else {
            flame_tree_write(page, &trees[view], stacks, titles[view]);
            flame_tree_deinit(&trees[view]);
        }
        page_changes_write(&page->json, changes[view], &steps);
        g_array_unref(changes[view]);
        json_end_object(&page->json);
    }
}

void page_write_heap(struct page *page)
{
    struct heap_rows *rows = page->scope->profiles.heap.rows;
    const struct heap_rows *old = page->contents->baseline ? page->contents->baseline->heap.rows : NULL;
    if (!rows) {
        json_null(&page->json, "heap");
        return;
    }
    json_begin_object(&page->json, "heap");
    json_unsigned(&page->json, "sampleInterval", rows->profile->sample_interval);
    json_unsigned(&page->json, "baselineSampleInterval", old ? old->profile->sample_interval : 0);
    json_double(&page->json, "bytesMargin", heap_margin(rows->profile->totals.bytes_variance));
    json_double(&page->json, "liveMargin", heap_margin(rows->profile->totals.live_bytes_variance));
    json_unsigned(&page->json, "eventsFrom", rows->profile->events_from);
    write_cost(&page->json, "totals", &rows->profile->totals, 0);
    json_bool(&page->json, "hasTemporaries", heap_profile_has_temporaries(rows->profile));
    write_findings(page, rows);

    struct flame_stacks stacks;
    flame_stacks_init(&stacks, old ? 2 * WEIGHT_COUNT : WEIGHT_COUNT);
    add_stacks(page, &stacks, rows, 0);
    if (old) {
        add_stacks(page, &stacks, old, WEIGHT_COUNT);
        page_frames_match(&page->frames, page->contents->comparisons[COMPARE_HEAP], stacks.paths);
    }
    write_views(page, rows, &stacks);
    flame_stacks_deinit(&stacks);
    json_end_object(&page->json);
}
