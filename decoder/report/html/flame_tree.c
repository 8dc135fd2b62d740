#include "decoder/report/html/flame_tree.h"

#include <math.h>

#include "decoder/base/units.h"

#define ENDED UINT32_MAX

/* Stacks that agree on their first `depth` frames, and could become a node. */
struct branch {
    uint32_t parent, frame, depth;
    uint32_t first, count; /* in the builder's order */
    double importance;
};

struct builder {
    struct flame_tree *tree;
    const struct flame_stacks *stacks;
    uint32_t max_nodes;
    bool inverted;
    double *importance; /* for each stack, its shares of the totals, added up */
    uint32_t *order, *scratch;
    struct branch **by_frame; /* the children of the branch being split */
    GSequence *waiting;
};

void flame_stacks_init(struct flame_stacks *stacks, size_t weight_count)
{
    *stacks = (struct flame_stacks){
        .items = g_array_new(false, false, sizeof(struct flame_stack)),
        .paths = g_array_new(false, false, sizeof(uint32_t)),
        .weight_count = weight_count,
    };
}

void flame_stacks_deinit(struct flame_stacks *stacks)
{
    g_array_unref(stacks->items);
    g_array_unref(stacks->paths);
}

static struct flame_stack *stack_at(const struct flame_stacks *stacks, size_t index)
{
    return &g_array_index(stacks->items, struct flame_stack, index);
}

double *flame_stacks_end(struct flame_stacks *stacks, uint32_t folded)
{
    const struct flame_stack *last = stacks->items->len ? stack_at(stacks, stacks->items->len - 1) : NULL;
    struct flame_stack stack = {.first = last ? last->first + last->length : 0};
    stack.length = (uint32_t)(stacks->paths->len - stack.first);
    if (stack.length > 2 * FLAME_END_FRAMES + 1) {
        size_t middle = stack.first + FLAME_END_FRAMES;
        g_array_remove_range(stacks->paths, middle + 1, stack.length - 2 * FLAME_END_FRAMES - 1);
        g_array_index(stacks->paths, uint32_t, middle) = PAGE_FRAME_PRUNED;
        stack.length = 2 * FLAME_END_FRAMES + 1;
        stacks->shortened++;
    }
    stack.folded = folded < MIN(stack.length, FLAME_END_FRAMES) ? folded : 0;
    g_array_append_val(stacks->items, stack);
    return stack_at(stacks, stacks->items->len - 1)->weights;
}

static double *weigh(const struct flame_stacks *stacks)
{
    double *importance = g_new0(double, stacks->items->len + 1);
    for (size_t weight = 0; weight < stacks->weight_count; weight++) {
        double total = 0;
        for (size_t index = 0; index < stacks->items->len; index++)
            total += stack_at(stacks, index)->weights[weight];
        for (size_t index = 0; total > 0 && index < stacks->items->len; index++)
            importance[index] += stack_at(stacks, index)->weights[weight] / total;
    }
    return importance;
}

static uint32_t frame_at(const struct builder *builder, uint32_t index, uint32_t depth)
{
    const struct flame_stack *stack = stack_at(builder->stacks, index);
    size_t position = builder->inverted ? stack->folded + depth : (size_t)stack->length - 1 - depth;
    return position < stack->length ? g_array_index(builder->stacks->paths, uint32_t, stack->first + position)
                                    : ENDED;
}

static int compare_branches(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct branch *a = left, *b = right;
    if (a->importance != b->importance)
        return a->importance > b->importance ? -1 : 1;
    return a->first < b->first ? -1 : 1;
}

/* Counts the stacks under each frame. */
static GPtrArray *find_children(struct builder *builder, const struct branch *branch, uint32_t node)
{
    GPtrArray *children = g_ptr_array_new();
    for (uint32_t position = 0; position < branch->count; position++) {
        uint32_t index = builder->scratch[position], frame = frame_at(builder, index, branch->depth);
        builder->tree->ends[index] = node;
        if (frame == ENDED)
            continue;
        struct branch **child = &builder->by_frame[frame];
        if (!*child) {
            *child = g_memdup2(&(struct branch){node, frame, branch->depth + 1, 0, 0, 0}, sizeof **child);
            g_ptr_array_add(children, *child);
        }
        (*child)->count++;
        (*child)->importance += builder->importance[index];
    }
    return children;
}

static uint32_t add_node(struct flame_tree *tree, uint32_t parent, uint32_t frame)
{
    struct flame_node node = {parent, frame};
    g_array_append_val(tree->nodes, node);
    return tree->nodes->len - 1;
}

/* Makes the branch a node, and queues its children. */
static void split(struct builder *builder, const struct branch *branch)
{
    memcpy(builder->scratch, builder->order + branch->first, branch->count * sizeof(uint32_t));
    uint32_t node = add_node(builder->tree, branch->parent, branch->frame), end = branch->first;
    g_autoptr(GPtrArray) children = find_children(builder, branch, node);
    for (unsigned index = 0; index < children->len; index++) {
        struct branch *child = g_ptr_array_index(children, index);
        child->first = end += child->count;
    }
    for (uint32_t position = 0; position < branch->count; position++) {
        uint32_t index = builder->scratch[position], frame = frame_at(builder, index, branch->depth);
        struct branch *child = frame == ENDED ? NULL : builder->by_frame[frame];
        if (child)
            builder->order[--child->first] = index;
    }
    for (unsigned index = 0; index < children->len; index++) {
        struct branch *child = g_ptr_array_index(children, index);
        builder->by_frame[child->frame] = NULL;
        g_sequence_insert_sorted(builder->waiting, child, compare_branches, NULL);
    }
}

static void take_waiting_branches(struct builder *builder)
{
    g_autofree uint32_t *rest_of = g_new0(uint32_t, builder->max_nodes);
    struct flame_tree *tree = builder->tree;
    while (!g_sequence_is_empty(builder->waiting)) {
        GSequenceIter *heaviest = g_sequence_get_begin_iter(builder->waiting);
        g_autofree struct branch *branch = g_sequence_get(heaviest);
        g_sequence_remove(heaviest);
        if (tree->nodes->len < builder->max_nodes) {
            split(builder, branch);
            continue;
        }
        if (!rest_of[branch->parent])
            rest_of[branch->parent] = add_node(tree, branch->parent, PAGE_FRAME_PRUNED);
        for (uint32_t position = branch->first; position < branch->first + branch->count; position++)
            tree->ends[builder->order[position]] = rest_of[branch->parent];
        tree->pruned += branch->count;
    }
}

void flame_tree_init(struct flame_tree *tree, const struct flame_stacks *stacks, const struct page *page,
                     bool inverted)
{
    uint32_t count = stacks->items->len;
    *tree =
        (struct flame_tree){g_array_new(false, false, sizeof(struct flame_node)), g_new(uint32_t, count), 0};
    g_autofree double *importance = weigh(stacks);
    g_autofree uint32_t *order = g_new(uint32_t, count + 1), *scratch = g_new(uint32_t, count + 1);
    g_autofree struct branch **by_frame = g_new0(struct branch *, page->frames.all->len);
    g_autoptr(GSequence) waiting = g_sequence_new(NULL);
    struct builder builder = {tree,  stacks,  page->limits.nodes, inverted, importance,
                              order, scratch, by_frame,           waiting};
    for (uint32_t index = 0; index < count; index++)
        order[index] = index;
    split(&builder, &(struct branch){.count = count});
    take_waiting_branches(&builder);
}

void flame_tree_deinit(struct flame_tree *tree)
{
    g_array_unref(tree->nodes);
    g_free(tree->ends);
}

static void write_weights(struct json *json, const struct flame_tree *tree, const struct flame_stacks *stacks)
{
    json_begin_array(json, "weights");
    for (size_t weight = 0; weight < stacks->weight_count; weight++) {
        g_autofree double *sums = g_new0(double, tree->nodes->len);
        for (size_t index = 0; index < stacks->items->len; index++)
            sums[tree->ends[index]] += stack_at(stacks, index)->weights[weight];
        json_begin_array(json, NULL);
        for (unsigned node = 0; node < tree->nodes->len; node++)
            json_double(json, NULL, round(sums[node]));
        json_end_array(json);
    }
    json_end_array(json);
}

void flame_tree_write(struct page *page, const struct flame_tree *tree, const struct flame_stacks *stacks,
                      const char *title)
{
    const struct flame_node *nodes = &g_array_index(tree->nodes, struct flame_node, 0);
    json_begin_array(&page->json, "parents");
    for (unsigned node = 0; node < tree->nodes->len; node++)
        json_unsigned(&page->json, NULL, nodes[node].parent);
    json_end_array(&page->json);
    json_begin_array(&page->json, "frames");
    for (unsigned node = 0; node < tree->nodes->len; node++)
        json_unsigned(&page->json, NULL, page_frames_use_index(&page->frames, nodes[node].frame));
    json_end_array(&page->json);
    write_weights(&page->json, tree, stacks);

    if (tree->pruned > 0)
        page_note_pruned(page,
                         "The %s keeps its %s heaviest frames. %s of %s stacks end early, in a frame "
                         "marked \"left out\"; all totals include them.",
                         title, units_count(page->limits.nodes).text, units_count((double)tree->pruned).text,
                         units_count(stacks->items->len).text);
    if (stacks->shortened > 0)
        page_note_pruned(page, "In the %s, stacks deeper than %d frames lack their middle.", title,
                         2 * FLAME_END_FRAMES + 1);
}
