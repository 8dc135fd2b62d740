#include "decoder/analysis/heap/heap_findings.h"

#include "decoder/analysis/heap/heap_resident.h"
#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/analysis/heap/leak_rows.h"
#include "decoder/base/units.h"

enum { MAX_OF_A_KIND = 3, MIN_CHURN = 1000, MAX_FRAMES_SEARCHED = 32 };

/* A finding must weigh this much of the first of its kind, or of the whole. */
#define WORTH_A_LINE 0.1

struct finder {
    struct heap_rows *rows;
    const struct heap_profile *profile;
    GArray *findings;
    const char *about; /* before a figure: "" or "about " */
    const char *block; /* what is counted */
};

static void finding_clear(void *finding)
{
    g_free(((struct finding *)finding)->text);
}

static struct finding *add_finding(const struct finder *finder, enum finding_kind kind, GString *text)
{
    static const struct {
        const char *name, *flags, *mapping_flags;
        bool is_warning;
    } kinds[] = {
        [FINDING_LOST] = {"lost", "", "", true},
        [FINDING_GROWTH] = {"growth", "--sort growth", "--mappings --sort growth", true},
        [FINDING_UNFREED] = {"unfreed", "--sort live", "--mappings --sort live", false},
        [FINDING_RESIDENT] = {"resident", "--resident", "--chart", true},
        [FINDING_PEAK] = {"peak", "--sort peak", "--mappings --sort peak", false},
        [FINDING_LIVE] = {"live", "--sort live", "--mappings --sort live", false},
        [FINDING_CHURN] = {"churn", "--sort allocations", "--mappings --sort allocations", false},
    };
    struct finding finding = {
        .kind = kind,
        .name = kinds[kind].name,
        .is_warning = kinds[kind].is_warning,
        .text = g_string_free(text, false),
        .flags = finder->profile->is_mappings ? kinds[kind].mapping_flags : kinds[kind].flags,
    };
    g_array_append_val(finder->findings, finding);
    return &g_array_index(finder->findings, struct finding, finder->findings->len - 1);
}

static GString *G_GNUC_PRINTF(1, 2) sentence(const char *format, ...)
{
    GString *text = g_string_new(NULL);
    va_list values;
    va_start(values, format);
    g_string_append_vprintf(text, format, values);
    va_end(values);
    return text;
}

static bool is_main(const struct frame *frame)
{
    return strcmp(frame->function, "main") == 0 || g_str_has_suffix(frame->function, "::main");
}

static void add_callers(const struct finder *finder, struct finding *finding, struct frame_walk walk)
{
    const struct heap_profile *profile = finder->profile;
    const struct interned *interned = &profile->recording->interned;
    bool is_script = finding->frames[0]->kind != LOCATION_NATIVE;
    for (unsigned step = 0; step < MAX_FRAMES_SEARCHED && finding->frame_count < FINDING_MAX_FRAMES; step++) {
        if (is_main(finding->frames[finding->frame_count - 1]))
            return;
        walk = frame_walk_next(profile, walk);
        const struct module *module =
            interned_location(interned, interned_stack(interned, walk.stack).location)->module;
        if (!walk.stack || (module && runtime_is_module(module->path)))
            return;
        const struct frame *frame = frame_walk_frame(profile, walk);
        /* Offsets are all that a stripped program has. The last frame is kept for a name further out. */
        bool takes_offset = !finding->frames[0]->is_named && finding->frame_count + 1 < FINDING_MAX_FRAMES;
        if (frame->kind == LOCATION_NATIVE && (is_script || (!frame->is_named && !takes_offset) ||
                                               runtime_is_standard(profile->symbols, frame)))
            continue;
        if (!frame_line_equal(frame, finding->frames[finding->frame_count - 1]))
            finding->frames[finding->frame_count++] = frame;
    }
}

static void add_row_finding(const struct finder *finder, enum finding_kind kind, const struct heap_row *row,
                            enum heap_sort sort, GString *text)
{
    struct finding *finding = add_finding(finder, kind, text);
    finding->frames[finding->frame_count++] = row->frame;
    finding->site = heap_row_main_site(finder->rows, row, sort);
    add_callers(finder, finding, finder->rows->folding->charged[finding->site]);
    if (kind != FINDING_CHURN)
        finding->series_count = heap_row_series(finder->rows, row, finding->series);
}

static bool is_named_already(const struct finder *finder, const struct heap_row *row)
{
    for (guint index = 0; index < finder->findings->len; index++)
        if (g_array_index(finder->findings, struct finding, index).frames[0] == row->frame)
            return true;
    return false;
}

static void find_lost(const struct finder *finder)
{
    g_autoptr(GPtrArray) lost = leak_rows_lost(finder->rows);
    for (unsigned index = 0; index < MIN(lost->len, MAX_OF_A_KIND); index++) {
        const struct heap_row *row = g_ptr_array_index(lost, index);
        g_autofree char *amount = leak_lost_text(finder->rows, row),
                        *freed = leak_freed_text(finder->rows, row);
        add_row_finding(finder, FINDING_LOST, row, HEAP_SORT_LOST,
                        sentence("Lost: %s.%s%s", amount, freed ? " " : "", freed ? freed : ""));
    }
}

static GString *append_holder(const struct finder *finder, const struct heap_row *row, GString *text)
{
    const struct site_reach *holder =
        heap_profile_is_scanned(finder->profile) ? leak_row_holder(finder->rows, row) : NULL;
    g_autofree char *path = holder ? leak_holder_text(finder->rows, holder) : NULL;
    if (path)
        g_string_append_printf(text, " Held by %s.", path);
    return text;
}

/* The scan has said more of it than its growth would. */
static bool is_mostly_lost(const struct heap_row *row)
{
    return heap_cost_weight(&row->cost, HEAP_SORT_LOST) > MAX(row->cost.held_bytes, row->growth.bytes / 2);
}

static GString *describe_growth(const struct finder *finder, const struct heap_row *row)
{
    static const char *const endings[] = {
        [GROWTH_NO_DOUBT] = ". This may be a leak.",
        [GROWTH_FREED] = ", and freed only at the end.",
        [GROWTH_BUILDING] = ", until the program exited. It may have been building its result.",
        [GROWTH_WARMING_UP] = ". The program still reaches new code, as when it warms up.",
    };
    const struct heap_growth *growth = &row->growth;
    bool is_warning = heap_growth_is_warning(*growth);
    const char *subject = finder->profile->is_mappings
                              ? (is_warning ? "Mapped memory keeps growing" : "Mapped memory grew")
                              : (is_warning ? "Keeps growing" : "Grew");
    GString *text =
        sentence("%s%s%s: %s%s gained", subject, growth->until_idle ? " while the program is busy" : "",
                 growth->by_doubling ? ", by doubling" : "", finder->about, units_size(growth->bytes).text);
    if (finder->profile->recording->has_times)
        g_string_append_printf(text, " since %s, at %s/s", units_duration((double)growth->since).text,
                               units_size(growth->per_second).text);
    return append_holder(finder, row, g_string_append(text, endings[growth->doubt]));
}

/* Warnings, or if there are none the fastest rise that may be harmless. An interpreter frees leaks too when
 * it shuts down, so scripts get as many of those. */
static void find_growth(const struct finder *finder)
{
    struct heap_rows *rows = finder->rows;
    heap_rows_sort(rows, HEAP_SORT_GROWTH);
    bool warns = false;
    for (const struct heap_row *row = rows->items; row < rows->items + rows->count; row++)
        warns |= heap_growth_is_warning(row->growth) && !is_mostly_lost(row);
    size_t quota = warns || rows->folding->has_interpreter ? MAX_OF_A_KIND : 1;
    double least = 0;
    for (const struct heap_row *row = rows->items; quota > 0 && row < rows->items + rows->count; row++) {
        if (row->growth.bytes < GROWTH_MIN_WARNING_BYTES || row->growth.per_second < least ||
            heap_growth_is_warning(row->growth) != warns || is_mostly_lost(row))
            continue;
        least = MAX(least, WORTH_A_LINE * row->growth.per_second);
        quota--;
        add_row_finding(finder, FINDING_GROWTH, row, HEAP_SORT_GROWTH, describe_growth(finder, row));
        g_array_index(finder->findings, struct finding, finder->findings->len - 1).is_warning = warns;
    }
}

static const struct heap_row *most_left_at_exit(const struct finder *finder)
{
    const struct heap_row *most = NULL;
    for (const struct heap_row *row = finder->rows->items; row < finder->rows->items + finder->rows->count;
         row++)
        if (row->cost.at_exit_bytes > (most ? most->cost.at_exit_bytes : 0) && !is_named_already(finder, row))
            most = row;
    return most;
}

static void find_unfreed(const struct finder *finder)
{
    size_t quota = finder->findings->len ? 1 : MAX_OF_A_KIND;
    double least = finder->findings->len ? finder->profile->totals.at_exit_bytes * WORTH_A_LINE : 0;
    for (const struct heap_row *row; quota > 0 && (row = most_left_at_exit(finder)); quota--) {
        const struct heap_cost *cost = &row->cost;
        /* Crumbs in code that the user has no source for, such as an interpreter's own tables. */
        bool is_crumb = !row->frame->line && runtime_is_system_module(row->frame->module) &&
                        cost->at_exit_bytes < finder->profile->totals.peak_bytes / 100;
        if (cost->at_exit_bytes < least || is_crumb)
            return;
        least =
            MAX(least, row->frame->line ? cost->at_exit_bytes * WORTH_A_LINE / 10 : cost->at_exit_bytes / 2);
        GString *text =
            sentence("%s at exit: %s%s", finder->profile->is_mappings ? "Still mapped" : "Not freed",
                     finder->about, units_size(cost->at_exit_bytes).text);
        if (cost->at_exit_bytes == cost->live_bytes)
            g_string_append_printf(text, " in %s %s%s", units_count(cost->live_blocks).text, finder->block,
                                   units_plural(cost->live_blocks));
        add_row_finding(finder, FINDING_UNFREED, row, HEAP_SORT_LIVE, g_string_append_c(text, '.'));
    }
}

static void add_resident_finding(const struct finder *finder, enum finding_kind kind,
                                 struct resident_finding found)
{
    if (!found.text)
        return;
    struct finding *finding = add_finding(finder, kind, found.text);
    finding->is_warning = found.is_warning;
    if (found.site == NO_SITE)
        return;
    finding->site = found.site;
    struct frame_walk walk = finder->rows->folding->charged[found.site];
    finding->frames[finding->frame_count++] = frame_walk_frame(finder->profile, walk);
    add_callers(finder, finding, walk);
    if (kind == FINDING_LIVE)
        finding->flags = "--running --sort live";
}

static const struct heap_row *top_row(const struct finder *finder, enum heap_sort sort)
{
    heap_rows_sort(finder->rows, sort);
    return heap_row_weight(finder->rows->items, sort) > 0 ? finder->rows->items : NULL;
}

static void find_largest(const struct finder *finder, enum finding_kind kind, enum heap_sort sort,
                         const char *when)
{
    const struct heap_row *row = top_row(finder, sort);
    if (!row || (is_named_already(finder, row) &&
                 (row->growth.bytes > 0 || row->cost.live_bytes >= heap_row_weight(row, sort) / 2)))
        return;
    double bytes = heap_row_weight(row, sort), total = heap_cost_weight(&finder->profile->totals, sort);
    /* The buffer of stdout is the largest thing in many a small program, and no news. */
    if (row->cost.runtime_bytes >= bytes ||
        (kind == FINDING_LIVE && heap_cost_leaked(&row->cost) <= row->cost.at_exit_bytes))
        return;
    add_row_finding(finder, kind, row, sort,
                    sentence("%s most %s: %s%s, %s of all.", finder->profile->is_mappings ? "Maps" : "Holds",
                             when, finder->about, units_size(bytes).text, units_percent(bytes, total).text));
}

static void find_churn(const struct finder *finder)
{
    const struct heap_row *row = top_row(finder, HEAP_SORT_ALLOCATIONS);
    if (!row || row->cost.allocations < MAX(MIN_CHURN, finder->profile->totals.allocations * WORTH_A_LINE) ||
        is_named_already(finder, row))
        return;
    const struct heap_cost *cost = &row->cost;
    GString *text =
        sentence("%s most often: %s%s times, %s of all", finder->profile->is_mappings ? "Maps" : "Allocates",
                 finder->about, units_count(cost->allocations).text,
                 units_percent(cost->allocations, finder->profile->totals.allocations).text);
    if (cost->temporary >= cost->allocations / 2)
        g_string_append_printf(text, "; %s are temporary",
                               units_percent(cost->temporary, cost->allocations).text);
    add_row_finding(finder, FINDING_CHURN, row, HEAP_SORT_ALLOCATIONS, g_string_append_c(text, '.'));
}

GArray *heap_findings(struct heap_rows *rows)
{
    const struct heap_profile *profile = rows->profile;
    struct finder finder = {
        .rows = rows,
        .profile = profile,
        .findings = g_array_new(false, false, sizeof(struct finding)),
        .about = profile->sample_interval ? "about " : "",
        .block = profile->is_mappings ? "mapping" : "block",
    };
    g_array_set_clear_func(finder.findings, finding_clear);
    bool is_scanned = heap_profile_is_scanned(profile);
    if (is_scanned)
        find_lost(&finder);
    find_growth(&finder);
    /* What ended processes left is gone, and would hide what a server holds. */
    bool is_server = running_processes_are_tree(profile->running);
    if (is_server)
        add_resident_finding(&finder, FINDING_LIVE, heap_resident_largest_process(profile));
    else if (!is_scanned)
        find_unfreed(&finder);
    add_resident_finding(&finder, FINDING_RESIDENT, heap_resident_finding(profile, rows->folding));
    if (rows->count > 0) {
        find_largest(&finder, FINDING_PEAK, HEAP_SORT_PEAK, "at the peak");
        if (!is_server && !is_scanned)
            find_largest(&finder, FINDING_LIVE, HEAP_SORT_LIVE, "at the end");
        find_churn(&finder);
    }
    return finder.findings;
}
