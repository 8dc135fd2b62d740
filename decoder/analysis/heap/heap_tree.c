#include "decoder/analysis/heap/heap_tree.h"

#define LEAST_SHARE 0.01

struct node {
    const struct frame *frame;
    uint32_t parent, depth;
    uint32_t first_child, next_sibling; /* 0, the root, for none */
    double weight;
};

struct builder {
    const struct heap_profile *profile;
    GArray *nodes;
    GHashTable *lines; /* a number for each line, from 1 */
    struct number_map children;
    double least_weight;
    bool is_cut; /* at the greatest depth */
};

/* A site on its way through the tree. */
struct climber {
    struct frame_walk walk;
    uint32_t node;
    double weight;
};

static struct node *node_at(const struct builder *builder, uint32_t number)
{
    return &g_array_index(builder->nodes, struct node, number);
}

static uint32_t child_of(struct builder *builder, uint32_t parent, const struct frame *frame)
{
    guint line = GPOINTER_TO_UINT(g_hash_table_lookup(builder->lines, frame));
    if (line == 0) {
        line = g_hash_table_size(builder->lines) + 1;
        g_hash_table_insert(builder->lines, (gpointer)frame, GUINT_TO_POINTER(line));
    }
    uint64_t key = (uint64_t)parent << 32 | line;
    uint32_t child = number_map_get(&builder->children, key);
    if (child == 0) {
        struct node node = {.frame = frame, .parent = parent, .depth = node_at(builder, parent)->depth + 1};
        child = g_array_append_val(builder->nodes, node)->len - 1;
        number_map_put(&builder->children, key, child);
    }
    return child;
}

static void prepare_climbers(const struct builder *builder, const struct climber *climbers, size_t count,
                             bool whole_stacks)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, count);
    for (size_t index = 0; index < count; index++)
        stacks[index] = climbers[index].walk.stack;
    heap_frames_prepare(builder->profile, stacks, count, whole_stacks);
}

/* A level at a time, so that light branches are dropped before their callers are looked up. */
static void build_bottom_up(struct builder *builder, struct climber *climbers, size_t count)
{
    for (unsigned depth = 0; count > 0 && depth < HEAP_TREE_MAX_DEPTH; depth++) {
        prepare_climbers(builder, climbers, count, false);
        for (struct climber *climber = climbers; climber < climbers + count; climber++) {
            climber->node =
                child_of(builder, climber->node, frame_walk_frame(builder->profile, climber->walk));
            node_at(builder, climber->node)->weight += climber->weight;
            climber->walk = frame_walk_next(builder->profile, climber->walk);
        }
        size_t left = 0;
        for (size_t index = 0; index < count; index++)
            if (node_at(builder, climbers[index].node)->weight >= builder->least_weight &&
                !heap_frames_is_entry(builder->profile, climbers[index].walk.stack))
                climbers[left++] = climbers[index];
        count = left;
    }
    builder->is_cut = count > 0;
}

/* The node for a location's frames, from its outermost in to the one at `walk`. */
static uint32_t descend(struct builder *builder, uint32_t node, struct frame_walk walk)
{
    struct frame_walk outermost = walk;
    for (struct frame_walk next = walk; walk.stack && next.stack == walk.stack;
         next = frame_walk_next(builder->profile, next))
        outermost = next;
    for (uint32_t depth = outermost.depth + 1; depth-- > walk.depth;)
        node = child_of(builder, node,
                        frame_walk_frame(builder->profile, (struct frame_walk){walk.stack, depth}));
    return node;
}

static void build_top_down(struct builder *builder, const struct climber *climbers, size_t count)
{
    const struct interned *interned = &builder->profile->recording->interned;
    prepare_climbers(builder, climbers, count, true);
    g_autofree uint32_t *stack_nodes = g_new0(uint32_t, interned->stacks->len);
    g_autofree bool *is_caller = g_new0(bool, interned->stacks->len);
    for (size_t index = 0; index < count; index++)
        for (uint32_t stack = interned_stack(interned, climbers[index].walk.stack).parent;
             stack && !is_caller[stack]; stack = interned_stack(interned, stack).parent)
            is_caller[stack] = true;
    for (uint32_t stack = 1; stack < interned->stacks->len; stack++) {
        uint32_t parent = stack_nodes[interned_stack(interned, stack).parent];
        if (is_caller[stack] && node_at(builder, parent)->depth >= HEAP_TREE_MAX_DEPTH) {
            stack_nodes[stack] = parent;
            builder->is_cut = true;
        } else if (is_caller[stack] && (parent || !heap_frames_is_entry(builder->profile, stack))) {
            stack_nodes[stack] = descend(builder, parent, (struct frame_walk){stack, 0});
        }
    }
    for (const struct climber *climber = climbers; climber < climbers + count; climber++) {
        uint32_t node = descend(builder, stack_nodes[interned_stack(interned, climber->walk.stack).parent],
                                climber->walk);
        node_at(builder, node)->weight += climber->weight;
    }
    for (uint32_t node = builder->nodes->len; node-- > 1;)
        node_at(builder, node_at(builder, node)->parent)->weight += node_at(builder, node)->weight;
}

static void link_children(const struct builder *builder)
{
    for (uint32_t number = 1; number < builder->nodes->len; number++) {
        struct node *node = node_at(builder, number);
        if (node->weight < builder->least_weight)
            continue;
        uint32_t *link = &node_at(builder, node->parent)->first_child;
        while (*link && node_at(builder, *link)->weight >= node->weight)
            link = &node_at(builder, *link)->next_sibling;
        node->next_sibling = *link;
        *link = number;
    }
}

static void list_branches(const struct builder *builder, GArray *branches)
{
    for (uint32_t number = node_at(builder, 0)->first_child; number;) {
        const struct node *node = node_at(builder, number);
        bool is_only_child =
            node->parent && node_at(builder, node->parent)->first_child == number && !node->next_sibling;
        struct heap_branch branch = {node->frame, node->depth - 1, is_only_child, node->weight};
        g_array_append_val(branches, branch);
        number = node->first_child;
        for (; number == 0 && node->depth > 0; node = node_at(builder, node->parent))
            number = node->next_sibling;
    }
}

void heap_tree_init(struct heap_tree *tree, const struct heap_rows *rows, bool is_bottom_up)
{
    const struct heap_profile *profile = rows->profile;
    *tree = (struct heap_tree){rows->sort, is_bottom_up, 0,
                               g_array_new(false, false, sizeof(struct heap_branch))};
    g_autofree struct climber *climbers = g_new(struct climber, profile->sites->len);
    size_t count = 0;
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        double weight = heap_site_weight(rows, site, rows->sort);
        if (weight > 0)
            climbers[count++] = (struct climber){rows->folding->charged[site], 0, weight};
        tree->total += weight;
    }
    struct builder builder = {
        .profile = profile,
        .nodes = g_array_set_size(g_array_new(false, true, sizeof(struct node)), 1),
        .lines = g_hash_table_new(frame_line_hash, frame_line_equal),
        .least_weight = tree->total * LEAST_SHARE,
    };
    if (is_bottom_up)
        build_bottom_up(&builder, climbers, count);
    else
        build_top_down(&builder, climbers, count);
    if (builder.is_cut)
        problems_add_note(&profile->recording->problems, "the tree leaves out callers more than %d deep",
                          HEAP_TREE_MAX_DEPTH);
    link_children(&builder);
    list_branches(&builder, tree->branches);
    g_array_unref(builder.nodes);
    g_hash_table_unref(builder.lines);
    number_map_deinit(&builder.children);
}

void heap_tree_deinit(struct heap_tree *tree)
{
    g_array_unref(tree->branches);
}
