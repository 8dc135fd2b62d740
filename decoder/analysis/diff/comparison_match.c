#include "decoder/analysis/diff/comparison_match.h"

#include "decoder/analysis/diff/function_match.h"
#include "decoder/base/compare.h"

/* Past this many pairs in one function, lines are paired as they come. */
enum { MAX_ALIGNED_PAIRS = 1 << 22 };

/* The items of one function. */
struct stretch {
    const struct compared_item *items;
    size_t count;
};

struct side {
    GArray *stretches, *identities;
};

struct matcher {
    GArray *rows;
    item_likeness *likeness;
    const void *context;
};

static const char *file_of(const struct compared_item *item)
{
    return item->frame.file ? item->frame.file : item->frame.module;
}

static int compare_functions(const struct compared_item *a, const struct compared_item *b)
{
    return g_strcmp0(file_of(a), file_of(b)) ?: strcmp(a->frame.function, b->frame.function);
}

static int compare_items(const void *left, const void *right)
{
    const struct compared_item *a = left, *b = right;
    return compare_functions(a, b) ?: COMPARE(a->frame.line, b->frame.line);
}

static struct side side_of(GArray *all)
{
    struct side side = {g_array_new(FALSE, FALSE, sizeof(struct stretch)),
                        g_array_new(FALSE, FALSE, sizeof(struct function_identity))};
    g_array_sort(all, compare_items);
    const struct compared_item *items = (const struct compared_item *)all->data;
    for (size_t first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && compare_functions(&items[first], &items[end]) == 0)
            end++;
        struct stretch stretch = {&items[first], end - first};
        struct function_identity identity = {items[first].frame.function, file_of(&items[first])};
        g_array_append_val(side.stretches, stretch);
        g_array_append_val(side.identities, identity);
    }
    return side;
}

static void side_deinit(struct side *side)
{
    g_array_unref(side->stretches);
    g_array_unref(side->identities);
}

/* Element i * (new.count + 1) + j is the best total likeness of the old items from i and the new from j. */
static unsigned *best_totals(const struct matcher *matcher, struct stretch old, struct stretch new)
{
    size_t width = new.count + 1;
    unsigned *best = g_new0(unsigned, (old.count + 1) * width);
    for (size_t i = old.count; i-- > 0;) {
        for (size_t j = new.count; j-- > 0;) {
            unsigned *here = &best[i * width + j];
            unsigned paired =
                matcher->likeness(matcher->context, &old.items[i], &new.items[j]) + here[width + 1];
            *here = MAX(paired, MAX(here[1], here[width]));
        }
    }
    return best;
}

/* Follows the best totals as a diff of two texts does: an item stays unpaired where skipping it loses
 * nothing. Old lines A B C against new lines A C give the rows (A, A), (B, none) and (C, C). */
static void align(const struct matcher *matcher, struct stretch old, struct stretch new)
{
    size_t width = new.count + 1;
    g_autofree unsigned *best =
        old.count * new.count <= MAX_ALIGNED_PAIRS ? best_totals(matcher, old, new) : NULL;
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        bool takes_old = i < old.count, takes_new = j < new.count;
        if (best && takes_old && takes_new) {
            const unsigned *here = &best[i * width + j];
            takes_new = *here != here[width];
            takes_old = !takes_new || *here != here[1];
        }
        struct comparison_row row = {.old = takes_old ? &old.items[i++] : NULL,
                                     .new = takes_new ? &new.items[j++] : NULL};
        g_array_append_val(matcher->rows, row);
    }
}

void comparison_match(struct comparison *comparison, item_likeness *likeness, const void *context)
{
    const struct matcher matcher = {comparison->rows, likeness, context};
    struct side old = side_of(comparison->old_items), new = side_of(comparison->new_items);
    g_autofree uint32_t *matches =
        functions_match((const struct function_identity *)old.identities->data, old.identities->len,
                        (const struct function_identity *)new.identities->data, new.identities->len);
    for (size_t i = 0; i < new.stretches->len; i++) {
        struct stretch none = {0};
        struct stretch *before =
            matches[i] == NO_MATCH ? &none : &g_array_index(old.stretches, struct stretch, matches[i]);
        align(&matcher, *before, g_array_index(new.stretches, struct stretch, i));
        before->count = 0;
    }
    for (size_t i = 0; i < old.stretches->len; i++)
        align(&matcher, g_array_index(old.stretches, struct stretch, i), (struct stretch){0});
    side_deinit(&old);
    side_deinit(&new);
}
