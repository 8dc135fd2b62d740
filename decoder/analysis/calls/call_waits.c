#include "decoder/analysis/calls/call_waits.h"

#include "decoder/analysis/calls/idle_paths.h"
#include "decoder/base/compare.h"
#include "decoder/base/units.h"

/* Rows are first kept apart by path, as whether a path is idle shows only at the end. It has no padding. */
struct row_key {
    const void *place, *caller;
    uint32_t kind, node;
};

struct tallier {
    struct call_observer observer;
    const struct call_window *window;
    struct call_functions functions;
    struct idle_paths idle;
    GHashTable *rows; /* GBytes of a row_key -> struct wait_row */
};

static GHashTable *rows_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
}

static void add_to_row(GHashTable *rows, const struct row_key *key, const struct wait_row *part)
{
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof *key);
    struct wait_row *row = g_hash_table_lookup(rows, bytes);
    if (!row) {
        g_hash_table_insert(rows, g_steal_pointer(&bytes), g_memdup2(part, sizeof *part));
        return;
    }
    uint64_t waits = row->waits + part->waits, total_ns = row->total_ns + part->total_ns;
    if (part->longest.ns > row->longest.ns)
        *row = *part;
    row->waits = waits;
    row->total_ns = total_ns;
}

static struct row_key key_of(const struct wait_row *row, uint32_t node)
{
    const struct call_wait *wait = &row->longest;
    if (wait->kind == WAIT_PROCESSOR)
        return (struct row_key){NULL, NULL, wait->kind, node};
    if (wait->variable)
        return (struct row_key){wait->variable, NULL, wait->kind, node};
    return (struct row_key){wait->lock ? (const void *)wait->site : row->function, row->caller, wait->kind,
                            node};
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    idle_paths_begin(&((struct tallier *)observer)->idle, lane, call);
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    (void)ending;
    idle_paths_end(&((struct tallier *)observer)->idle, lane, call, time);
}

static void observe_wait(struct call_observer *observer, struct call_lane *lane, size_t depth,
                         const struct call_wait *wait)
{
    struct tallier *tallier = (struct tallier *)observer;
    uint32_t node = idle_paths_wait(&tallier->idle, lane, depth, wait);
    uint64_t inside_ns =
        call_window_clip(tallier->window, wait->end) - call_window_clip(tallier->window, wait->start);
    if (wait->kind == WAIT_RECORDER || inside_ns == 0)
        return;
    struct wait_row row = {
        .waits = 1,
        .longest = *wait,
        .thread = lane->thread,
        .function = depth
                        ? call_functions_get(&tallier->functions, lane->calls[depth - 1].function)->definition
                        : NULL,
        .caller = wait_own_function(&tallier->functions, lane, depth)};
    row.total_ns = row.longest.ns = MIN(wait->ns, inside_ns);
    const struct row_key key = key_of(&row, node);
    add_to_row(tallier->rows, &key, &row);
}

static gint compare_rows(gconstpointer first, gconstpointer second)
{
    const struct wait_row *a = first, *b = second;
    if (a->is_idle != b->is_idle)
        return COMPARE(a->is_idle, b->is_idle);
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : COMPARE(a->longest.start, b->longest.start);
}

static void list_rows(const struct tallier *tallier, struct call_waits *waits)
{
    g_autoptr(GHashTable) merged = rows_new();
    GHashTableIter iterator;
    gpointer bytes, value;
    for (g_hash_table_iter_init(&iterator, tallier->rows);
         g_hash_table_iter_next(&iterator, &bytes, &value);) {
        struct wait_row *row = value;
        const struct row_key *by_path = g_bytes_get_data(bytes, NULL);
        row->is_idle = idle_paths_is_idle(&tallier->idle, by_path->node, row->longest.kind);
        const struct row_key key = key_of(row, row->is_idle);
        add_to_row(merged, &key, row);
        *(row->is_idle ? &waits->idle_ns : &waits->delaying_ns) += row->total_ns;
    }
    for (g_hash_table_iter_init(&iterator, merged); g_hash_table_iter_next(&iterator, NULL, &value);) {
        g_array_append_vals(waits->rows, value, 1);
        waits->delaying_count += !((struct wait_row *)value)->is_idle;
    }
    g_array_sort(waits->rows, compare_rows);
}

struct call_waits *call_waits_build(const struct call_profile *profile, const struct call_window *window)
{
    struct recording *recording = profile->recording;

    struct tallier tallier = {.observer = {.begin = begin, .end = end}, .window = window, .rows = rows_new()};
    call_functions_init_like(&tallier.functions, profile);
    idle_paths_init(&tallier.idle, profile, &tallier.functions);
    wait_walk(recording, &tallier.functions, window, &tallier.observer, observe_wait);
    idle_paths_judge(&tallier.idle);

    struct call_waits *waits = g_new(struct call_waits, 1);
    *waits = (struct call_waits){profile, .rows = g_array_new(false, false, sizeof(struct wait_row))};
    list_rows(&tallier, waits);
    if (recording_events_from(recording) > window->from)
        problems_add_loss(&recording->problems, "waits before %s are left out: the ring has dropped them",
                          units_duration((double)recording_events_from(recording)).text);
    g_hash_table_unref(tallier.rows);
    idle_paths_deinit(&tallier.idle);
    call_functions_deinit(&tallier.functions);
    return waits;
}

void call_waits_free(struct call_waits *waits)
{
    if (waits)
        g_array_unref(waits->rows);
    g_free(waits);
}
