#include "decoder/analysis/heap/heap_rows.h"

#include <stdlib.h>

#include "decoder/base/compare.h"

static guint frame_module_hash(gconstpointer frame)
{
    return g_direct_hash(((const struct frame *)frame)->module);
}

/* A script's file is its module. */
static gboolean frame_module_equal(gconstpointer a, gconstpointer b)
{
    const struct frame *first = a, *second = b;
    return first->module == second->module && (first->module || first->file == second->file);
}

struct grouper {
    const struct heap_rows *rows;
    GArray *items;
    struct number_map numbers; /* by stack, owner or the address of a frame: the row, from 1 */
    GHashTable *frames;        /* equal frames: the row, from 1 */
};

static GHashTable *frame_table_new(enum heap_grouping grouping)
{
    if (grouping == HEAP_BY_LINE)
        return g_hash_table_new(frame_line_hash, frame_line_equal);
    if (grouping == HEAP_BY_FUNCTION)
        return g_hash_table_new(frame_function_hash, frame_function_equal);
    return grouping == HEAP_BY_MODULE ? g_hash_table_new(frame_module_hash, frame_module_equal) : NULL;
}

static uint32_t add_row(struct grouper *grouper, const struct frame *frame, uint32_t owner)
{
    struct heap_row row = {.frame = frame, .owner = owner};
    return g_array_append_val(grouper->items, row)->len;
}

static uint32_t row_of_frame(struct grouper *grouper, const struct frame *frame)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->frames, frame));
    if (number == 0) {
        number = add_row(grouper, frame, NO_OWNER);
        g_hash_table_insert(grouper->frames, (gpointer)frame, GUINT_TO_POINTER(number));
    }
    return number;
}

static uint32_t row_of_site(struct grouper *grouper, uint32_t index)
{
    const struct heap_rows *rows = grouper->rows;
    const struct heap_site *site = heap_profile_site(rows->profile, index);
    bool by_stack = rows->grouping == HEAP_BY_STACK;
    uint64_t key = by_stack ? site->stack : site->owner;
    struct frame_walk charged = {0};
    if (grouper->frames) {
        charged = rows->folding->charged[index];
        key = (uint64_t)interned_stack(&rows->profile->recording->interned, charged.stack).location << 32 |
              charged.depth;
    }
    uint32_t number = number_map_get(&grouper->numbers, key);
    if (number == 0) {
        number = grouper->frames ? row_of_frame(grouper, frame_walk_frame(rows->profile, charged))
                                 : add_row(grouper, NULL, by_stack ? NO_OWNER : site->owner);
        number_map_put(&grouper->numbers, key, number);
    }
    return number - 1;
}

static void list_sites(struct heap_rows *rows, const uint32_t *site_rows)
{
    uint32_t site_count = rows->profile->sites->len;
    rows->sites = g_new(uint32_t, site_count);
    uint32_t *next = rows->sites;
    for (struct heap_row *row = rows->items; row < rows->items + rows->count; row++) {
        row->sites = next;
        next += row->site_count;
        row->site_count = 0;
    }
    for (uint32_t site = 0; site < site_count; site++) {
        struct heap_row *row = &rows->items[site_rows[site]];
        rows->sites[row->sites - rows->sites + row->site_count++] = site;
    }
}

static void group_sites(struct heap_rows *rows)
{
    const struct heap_profile *profile = rows->profile;
    struct grouper grouper = {
        .rows = rows,
        .items = g_array_new(false, false, sizeof(struct heap_row)),
        .frames = frame_table_new(rows->grouping),
    };
    g_autofree uint32_t *site_rows = g_new0(uint32_t, profile->sites->len);
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        site_rows[site] = row_of_site(&grouper, site);
        struct heap_row *row = &g_array_index(grouper.items, struct heap_row, site_rows[site]);
        heap_cost_add(&row->cost, &heap_profile_site(profile, site)->cost);
        row->site_count++;
    }
    rows->count = grouper.items->len;
    rows->items = (struct heap_row *)g_array_free(grouper.items, false);
    list_sites(rows, site_rows);
    number_map_deinit(&grouper.numbers);
    g_clear_pointer(&grouper.frames, g_hash_table_unref);
}

struct heap_rows *heap_rows_new(const struct heap_profile *profile, const struct heap_folding *folding,
                                enum heap_grouping grouping)
{
    struct heap_rows *rows = g_new(struct heap_rows, 1);
    *rows =
        (struct heap_rows){profile, folding, growth_judge_new(profile), grouping, .sort = HEAP_SORT_GROWTH};
    if (profile->sites->len == 0) {
        rows->items = g_new(struct heap_row, 1); /* loops add the count to it, which NULL does not allow */
        return rows;
    }
    group_sites(rows);
    for (struct heap_row *row = rows->items; row < rows->items + rows->count; row++)
        row->growth = growth_of_sites(rows->judge, row->sites, row->site_count);
    heap_rows_sort(rows, HEAP_SORT_PEAK);
    return rows;
}

void heap_rows_free(struct heap_rows *rows)
{
    if (!rows)
        return;
    growth_judge_free(rows->judge);
    g_free(rows->items);
    g_free(rows->sites);
    g_free(rows);
}

double heap_cost_weight(const struct heap_cost *cost, enum heap_sort sort)
{
    const double weights[] = {
        [HEAP_SORT_PEAK] = cost->peak_bytes,
        [HEAP_SORT_LIVE] = cost->live_bytes,
        [HEAP_SORT_BYTES] = cost->bytes,
        [HEAP_SORT_ALLOCATIONS] = cost->allocations,
        [HEAP_SORT_TEMPORARY] = cost->temporary,
        [HEAP_SORT_GROWTH] = 0,
        [HEAP_SORT_LOST] = cost->lost_bytes + cost->indirect_bytes,
        [HEAP_SORT_HELD] = cost->held_bytes,
    };
    return weights[sort];
}

double heap_row_weight(const struct heap_row *row, enum heap_sort sort)
{
    return sort == HEAP_SORT_GROWTH ? row->growth.per_second : heap_cost_weight(&row->cost, sort);
}

double heap_site_weight(const struct heap_rows *rows, uint32_t site, enum heap_sort sort)
{
    if (sort == HEAP_SORT_GROWTH)
        return growth_of_site(rows->judge, site).per_second;
    return heap_cost_weight(&heap_profile_site(rows->profile, site)->cost, sort);
}

static bool is_listed(const struct heap_row *row, enum heap_sort sort)
{
    return row->cost.allocations > 0 || heap_row_weight(row, sort) > 0;
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct heap_row *first = a, *second = b;
    const enum heap_sort order[] = {*(enum heap_sort *)context, HEAP_SORT_LIVE, HEAP_SORT_BYTES,
                                    HEAP_SORT_ALLOCATIONS};
    for (size_t index = 0; index < G_N_ELEMENTS(order); index++) {
        double difference = heap_row_weight(second, order[index]) - heap_row_weight(first, order[index]);
        /* Among equals, what running processes hold comes before what ended ones held. */
        if (difference == 0 && index == 0)
            difference = second->cost.running_bytes - first->cost.running_bytes;
        if (difference != 0)
            return difference > 0 ? 1 : -1;
    }
    return COMPARE(first->sites, second->sites);
}

void heap_rows_sort(struct heap_rows *rows, enum heap_sort sort)
{
    bool is_sorted = rows->sort == sort;
    rows->sort = sort;
    if (rows->count > 0 && !is_sorted)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows, &sort);
}

uint32_t heap_row_main_site(const struct heap_rows *rows, const struct heap_row *row, enum heap_sort sort)
{
    uint32_t best = row->sites[0];
    double best_weight = -1, best_live = 0;
    for (const uint32_t *site = row->sites; site < row->sites + row->site_count; site++) {
        const struct heap_cost *cost = &heap_profile_site(rows->profile, *site)->cost;
        double weight = heap_site_weight(rows, *site, sort);
        if (weight > best_weight || (weight == best_weight && cost->live_bytes > best_live)) {
            best = *site;
            best_weight = weight;
            best_live = cost->live_bytes;
        }
    }
    return best;
}

size_t heap_rows_listed(const struct heap_rows *rows)
{
    size_t count = rows->count;
    while (count > 0 && !is_listed(&rows->items[count - 1], rows->sort))
        count--;
    return count;
}

size_t heap_rows_prepare(const struct heap_rows *rows, size_t limit)
{
    size_t count = heap_rows_listed(rows);
    count = MIN(count, limit);
    if (rows->grouping == HEAP_BY_STACK) {
        g_autofree uint32_t *stacks = g_new(uint32_t, count);
        for (size_t index = 0; index < count; index++)
            stacks[index] = heap_profile_site(rows->profile, rows->items[index].sites[0])->stack;
        heap_frames_prepare(rows->profile, stacks, count, true);
    }
    return count;
}

struct heap_growth heap_rows_growth(const struct heap_rows *rows)
{
    struct heap_growth sum = {0};
    for (size_t index = 0; index < rows->count; index++)
        heap_growth_add(&sum, rows->items[index].growth);
    return sum;
}

struct frame heap_row_position(const struct heap_rows *rows, const struct heap_row *row)
{
    struct frame frame = *row->frame;
    if (rows->grouping == HEAP_BY_MODULE)
        return (struct frame){.module = frame.module ? frame.module : frame.file, .kind = frame.kind};
    if (rows->grouping == HEAP_BY_FUNCTION && frame.kind != LOCATION_TRACE) {
        frame.line = frame.function_line;
        frame.column = 0;
    }
    return frame;
}

bool heap_row_is_pool(const struct heap_rows *rows, const struct heap_row *row)
{
    for (uint32_t index = 0; index < row->site_count; index++)
        if (!heap_profile_site(rows->profile, row->sites[index])->is_pool)
            return false;
    return true;
}

size_t heap_row_series(const struct heap_rows *rows, const struct heap_row *row,
                       double series[HEAP_MAX_SLICES])
{
    double own_growth = 0;
    for (uint32_t index = 0; index < row->site_count; index++)
        own_growth += growth_of_site(rows->judge, row->sites[index]).bytes;
    bool takes_all = own_growth <= row->growth.bytes / 2;
    const struct heap_timeline *timeline = heap_profile_finest_timeline(rows->profile);
    memset(series, 0, HEAP_MAX_SLICES * sizeof *series);
    for (uint32_t index = 0; index < row->site_count; index++) {
        if (!takes_all && growth_of_site(rows->judge, row->sites[index]).bytes == 0)
            continue;
        struct heap_changes changes = heap_timeline_changes(timeline, row->sites[index]);
        for (size_t change = 0; change < changes.count; change++)
            series[changes.items[change].slice] += changes.items[change].live_change;
    }
    for (uint32_t slice = 1; slice < timeline->slice_count; slice++)
        series[slice] += series[slice - 1];
    return timeline->slice_count;
}
