#include "decoder/analysis/heap/leak_rows.h"

#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/base/compare.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "decoder/symbols/variables.h"

enum { PLACES_NAMED = 2, STEPS_AT_EACH_END = 3 };

static const struct site_reach *reach_of(const struct heap_rows *rows, const struct heap_row *row,
                                         uint32_t index)
{
    return heap_reach_site(rows->profile->reach, row->sites[index]);
}

const struct site_reach *leak_row_holder(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct site_reach *best = NULL;
    for (uint32_t index = 0; index < row->site_count; index++) {
        const struct site_reach *site = reach_of(rows, row, index);
        if (site->steps && (!best || site->holder_bytes > best->holder_bytes))
            best = site;
    }
    return best;
}

struct path_reach leak_row_path_reach(const struct heap_rows *rows, const struct heap_row *row,
                                      const char *path)
{
    struct path_reach sum = {0};
    for (uint32_t index = 0; index < row->site_count; index++) {
        const struct site_reach *site = reach_of(rows, row, index);
        g_autofree char *text = site->steps ? leak_holder_text(rows, site) : NULL;
        if (g_strcmp0(text, path) == 0) {
            sum.bytes += site->holder_bytes;
            sum.blocks += site->holder_blocks;
        }
    }
    return sum;
}

/* The first frame that is not the language's own, as an inlined destructor of std::unique_ptr is. */
static struct frame_walk past_runtime(const struct heap_profile *profile, uint32_t stack)
{
    struct frame_walk walk = {stack, 0};
    for (struct frame_walk next; walk.stack &&
                                 runtime_is_standard(profile->symbols, frame_walk_frame(profile, walk)) &&
                                 (next = frame_walk_next(profile, walk)).stack;)
        walk = next;
    return walk;
}

static void add_place(GArray *places, const struct frame *frame, double blocks)
{
    for (unsigned index = 0; index < places->len; index++) {
        struct free_place *place = &g_array_index(places, struct free_place, index);
        if (frame_line_equal(place->frame, frame)) {
            place->blocks += blocks;
            return;
        }
    }
    g_array_append_vals(places, &(struct free_place){frame, blocks}, 1);
}

static int compare_places(const void *a, const void *b)
{
    const struct free_place *first = a, *second = b;
    return COMPARE(second->blocks, first->blocks);
}

static const struct frame *line_of_site(const struct heap_rows *rows, uint32_t site)
{
    return frame_walk_frame(rows->profile, rows->folding->charged[site]);
}

static bool has_loss(const struct heap_cost *cost)
{
    return cost->lost_blocks + cost->indirect_blocks > 0;
}

/* The lines that the row's lost blocks were allocated on. A row of a whole function, module or process has
 * other lines too, and where their blocks are freed says nothing of the missing free. */
static GHashTable *losing_lines(const struct heap_rows *rows, const struct heap_row *row)
{
    GHashTable *lines = g_hash_table_new(frame_line_hash, frame_line_equal);
    for (uint32_t index = 0; index < row->site_count; index++)
        if (has_loss(&heap_profile_site(rows->profile, row->sites[index])->cost))
            g_hash_table_add(lines, (void *)line_of_site(rows, row->sites[index]));
    return lines;
}

GArray *leak_row_freed_at(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct heap_profile *profile = rows->profile;
    GArray *places = g_array_new(false, false, sizeof(struct free_place));
    g_autoptr(GHashTable) lines = losing_lines(rows, row);
    for (uint32_t index = 0; index < row->site_count; index++) {
        if (!g_hash_table_contains(lines, line_of_site(rows, row->sites[index])))
            continue;
        const struct site_reach *site = reach_of(rows, row, index);
        bool loses = has_loss(&heap_profile_site(profile, row->sites[index])->cost);
        for (uint32_t at = site->first_release; at < site->first_release + site->release_count; at++) {
            const struct heap_release *release =
                &g_array_index(profile->reach->releases, struct heap_release, at);
            if (release->is_reallocation || !release->stack)
                continue;
            const struct frame *frame = frame_walk_frame(profile, past_runtime(profile, release->stack));
            /* The runtime's scratch blocks are folded into the same line, and are no siblings. */
            if (loses || !runtime_is_module(frame->module))
                add_place(places, frame, release->count);
        }
    }
    g_array_sort(places, compare_places);
    return places;
}

const struct frame *leak_row_owner(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct site_reach *best = NULL;
    for (uint32_t index = 0; index < row->site_count; index++) {
        const struct site_reach *site = reach_of(rows, row, index);
        if (site->owner && (!best || site->owner_bytes > best->owner_bytes))
            best = site;
    }
    return best ? line_of_site(rows, best->owner - 1) : NULL;
}

size_t leak_row_callers(const struct heap_rows *rows, const struct heap_row *row,
                        const struct frame **callers, size_t limit)
{
    const struct heap_profile *profile = rows->profile;
    struct frame_walk walk = rows->folding->charged[heap_row_main_site(rows, row, HEAP_SORT_LOST)];
    size_t count = 0;
    while (count < limit && walk.stack && (walk = frame_walk_next(profile, walk)).stack &&
           !heap_frames_is_entry(profile, walk.stack))
        if (!runtime_is_standard(profile->symbols, frame_walk_frame(profile, walk)))
            callers[count++] = frame_walk_frame(profile, walk);
    return count;
}

double leak_row_owned_bytes(const struct heap_rows *rows, const struct heap_row *row)
{
    double bytes = 0;
    for (uint32_t index = 0; index < row->site_count; index++)
        bytes += reach_of(rows, row, index)->owned_bytes;
    return bytes;
}

static int compare_losses(const void *a, const void *b, void *rows)
{
    const struct heap_row *first = *(struct heap_row *const *)a, *second = *(struct heap_row *const *)b;
    double difference = second->cost.lost_bytes + leak_row_owned_bytes(rows, second) -
                        first->cost.lost_bytes - leak_row_owned_bytes(rows, first);
    return COMPARE(difference, 0);
}

GPtrArray *leak_rows_lost(const struct heap_rows *rows)
{
    GPtrArray *lost = g_ptr_array_new();
    for (struct heap_row *row = rows->items; row < rows->items + rows->count; row++)
        if (row->cost.lost_blocks > 0)
            g_ptr_array_add(lost, row);
    g_ptr_array_sort_with_data(lost, compare_losses, (void *)rows);
    return lost;
}

const char *leak_root_kind_name(enum root_kind kind)
{
    static const char *const names[] = {"global", "thread_local", "stack", "register", "mapping"};
    G_STATIC_ASSERT(G_N_ELEMENTS(names) == ROOT_KIND_COUNT);
    return names[kind];
}

const char *leak_root_name(const struct heap_profile *profile, const struct leak_root *root)
{
    return root->module
               ? variable_name(profile->symbols, root->module, root->offset, root->kind == ROOT_THREAD_LOCAL)
               : root->name;
}

struct frame_walk leak_step_walk(const struct heap_rows *rows, const struct holder_step *step)
{
    return step->site == NO_SITE ? past_runtime(rows->profile, step->stack)
                                 : rows->folding->charged[step->site];
}

char *leak_frame_text(const struct heap_profile *profile, const struct frame *frame)
{
    return frame->file && frame->line ? g_strdup_printf("%s:%u", text_base_name(frame->file), frame->line)
                                      : g_strdup(symbols_short_name(profile->symbols, frame->function));
}

char *leak_root_text(const struct heap_profile *profile, const struct leak_root *root)
{
    const char *name = leak_root_name(profile, root);
    GString *text = g_string_new(root->module ? symbols_short_name(profile->symbols, name) : name);
    if (!name)
        g_string_append(text, root->kind == ROOT_STACK      ? "the stack"
                              : root->kind == ROOT_REGISTER ? "a register"
                                                            : "mapped memory");
    if (root->tid)
        g_string_append_printf(text, " of thread %u", root->tid);
    else if (root->kind == ROOT_THREAD_LOCAL)
        g_string_append(text, " (thread-local)");
    return g_string_free(text, false);
}

char *leak_holder_text(const struct heap_rows *rows, const struct site_reach *holder)
{
    g_autofree char *root = leak_root_text(rows->profile, &holder->root);
    GString *text = g_string_new(root);
    g_autofree char *previous = NULL;
    for (unsigned index = 0; index < holder->steps->len; index++) {
        const struct holder_step *step = &g_array_index(holder->steps, struct holder_step, index);
        bool is_in_middle = index >= STEPS_AT_EACH_END && index + STEPS_AT_EACH_END < holder->steps->len;
        char *place =
            is_in_middle ? g_strdup("…")
            : step->stack
                ? leak_frame_text(rows->profile, frame_walk_frame(rows->profile, leak_step_walk(rows, step)))
                : g_strdup("an unrecorded block");
        if (g_strcmp0(place, previous) != 0)
            g_string_append_printf(text, " -> %s", place);
        g_string_append(text, step->precedes_gap ? " -> …" : "");
        g_free(previous);
        previous = place;
    }
    return g_string_free(text, false);
}

char *leak_freed_text(const struct heap_rows *rows, const struct heap_row *row)
{
    /* An import's line stands for whole modules, so its frees point to no missing one. */
    if (growth_is_import(rows->judge, row->sites, row->site_count))
        return g_strdup("The imported modules lost them as they loaded, which happens once.");
    g_autoptr(GArray) places = leak_row_freed_at(rows, row);
    if (places->len == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (unsigned index = 0; index < MIN(places->len, PLACES_NAMED); index++) {
        const struct free_place *place = &g_array_index(places, struct free_place, index);
        g_autofree char *position = leak_frame_text(rows->profile, place->frame);
        const char *verb = index ? "" : place->blocks == 1 ? " other was freed" : " others were freed";
        g_string_append_printf(text, "%s%s%s at %s", index ? ", and " : "", units_count(place->blocks).text,
                               verb, position);
        if (place->frame->file && place->frame->line)
            g_string_append_printf(text, " in %s",
                                   symbols_short_name(rows->profile->symbols, place->frame->function));
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

char *leak_lost_text(const struct heap_rows *rows, const struct heap_row *row)
{
    const struct heap_cost *cost = &row->cost;
    double owned = leak_row_owned_bytes(rows, row);
    GString *text = g_string_new(rows->profile->sample_interval ? "about " : "");
    g_string_append_printf(text, "%s in %s block%s", units_size(cost->lost_bytes).text,
                           units_count(cost->lost_blocks).text, units_plural(cost->lost_blocks));
    if (cost->cycle_blocks == cost->lost_blocks)
        g_string_append(text, ", in a cycle of pointers");
    else if (cost->cycle_blocks > 0)
        g_string_append_printf(text, ", %s of them in a cycle of pointers",
                               units_count(cost->cycle_blocks).text);
    if (owned > 0)
        g_string_append_printf(text, ", and %s that only lost blocks lead to", units_size(owned).text);
    return g_string_free(text, false);
}
