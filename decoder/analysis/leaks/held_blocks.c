#include "decoder/analysis/leaks/held_blocks.h"

enum { PREFETCH_DISTANCE = 16, LONG_QUEUE = 1 << 16, UNKNOWN_STACK = 0x7fffffff };

/* No path, root or stack has a number this high. */
#define MARK (UINT32_C(1) << 31)

/* A link of the collector's, with the path that led to it. */
struct deferred_link {
    uint32_t path, block;
};

struct walk {
    struct block_graph *graph;
    struct verdicts *verdicts;
    GArray *paths;
    struct number_map steps; /* (path or root, stack) -> path, from 1 */
    uint32_t *queue;
    uint32_t done, queued;
    GArray *deferred; /* struct deferred_link; NULL once links are followed */
    bool keeps_done;  /* the queue is to list every held block in the end */
};

static struct holder_path *path_at(const struct walk *walk, uint32_t path)
{
    return &g_array_index(walk->paths, struct holder_path, path);
}

static uint32_t stack_of(const struct walk *walk, uint32_t index)
{
    const struct set_block block = block_set_at(walk->graph->set, index);
    return block.origin == BLOCK_UNKNOWN ? UNKNOWN_STACK : block.stack;
}

static uint32_t add_path(struct walk *walk, struct holder_path path)
{
    return g_array_append_val(walk->paths, path)->len - 1;
}

static uint32_t extend_path(struct walk *walk, uint32_t from, uint32_t block)
{
    for (uint32_t earlier = from; earlier != NO_INDEX; earlier = path_at(walk, earlier)->parent)
        if (stack_of(walk, path_at(walk, earlier)->block) == stack_of(walk, block))
            return earlier;
    struct holder_path path = *path_at(walk, from);
    path.block = block;
    path.skips_blocks = path.depth == PATH_MAX_DEPTH;
    if (!path.skips_blocks) {
        path.parent = from;
        path.depth++;
        return add_path(walk, path);
    }
    /* All that lie too deep under one path share a step, or a long chain could make a path for each block. */
    uint64_t key = (uint64_t)path.parent << 32 | MARK | stack_of(walk, block);
    if (!number_map_get(&walk->steps, key))
        number_map_put(&walk->steps, key, add_path(walk, path) + 1);
    return number_map_get(&walk->steps, key) - 1;
}

static uint32_t path_from_block(struct walk *walk, uint32_t from, uint32_t block)
{
    uint64_t key = (uint64_t)from << 32 | stack_of(walk, block);
    uint32_t number = number_map_get(&walk->steps, key);
    if (!number)
        number_map_put(&walk->steps, key, number = extend_path(walk, from, block) + 1);
    return number - 1;
}

static void hold_from_root(struct walk *walk, struct root_edge edge)
{
    if (walk->verdicts->kinds[edge.block] == BLOCK_HELD)
        return;
    uint64_t key = (uint64_t)(edge.root | MARK) << 32 | stack_of(walk, edge.block);
    uint32_t number = number_map_get(&walk->steps, key);
    if (!number) {
        struct holder_path path = {NO_INDEX, edge.block, .depth = 1, .root = edge.root,
                                   .offset = edge.offset};
        number_map_put(&walk->steps, key, number = add_path(walk, path) + 1);
    }
    walk->verdicts->kinds[edge.block] = BLOCK_HELD;
    walk->verdicts->details[edge.block] = number - 1;
    walk->queue[walk->queued++] = edge.block;
}

/* Moves the queue back to its start, so that the pages beyond are never touched. */
static inline void drop_done(struct walk *walk)
{
    if (walk->keeps_done || walk->done < LONG_QUEUE || walk->done < (walk->queued - walk->done) / 8)
        return;
    walk->queued -= walk->done;
    memmove(walk->queue, walk->queue + walk->done, walk->queued * sizeof *walk->queue);
    walk->done = 0;
}

static inline void hold_from_block(struct walk *walk, uint32_t path, uint32_t block)
{
    walk->verdicts->kinds[block] = BLOCK_HELD;
    walk->verdicts->details[block] = path | MARK;
    walk->queue[walk->queued++] = block;
}

/* Until its turn comes, a block in the queue has MARK and the path that led to it. Its own stack is then
 * read from memory that was fetched ahead. */
static void follow_edges(struct walk *walk)
{
    const struct block_graph *graph = walk->graph;
    struct verdicts *verdicts = walk->verdicts;
    for (; walk->done < walk->queued; walk->done++) {
        drop_done(walk);
        if (walk->queued - walk->done > PREFETCH_DISTANCE) {
            uint32_t later = walk->queue[walk->done + PREFETCH_DISTANCE];
            __builtin_prefetch(&graph->first_edges[later]);
            __builtin_prefetch(&graph->set->blocks[later].label);
            __builtin_prefetch(&verdicts->details[later]);
            __builtin_prefetch(
                &graph->edges[graph->first_edges[walk->queue[walk->done + PREFETCH_DISTANCE / 2]]]);
        }
        uint32_t block = walk->queue[walk->done], *path = &verdicts->details[block];
        if (*path & MARK)
            *path = path_from_block(walk, *path & ~MARK, block);
        const uint32_t *end = block_graph_edges(graph, block + 1);
        for (const uint32_t *edge = block_graph_edges(graph, block); edge < end; edge++) {
            if (*edge == NO_BLOCK || verdicts->kinds[*edge] == BLOCK_HELD)
                continue;
            if (walk->deferred && graph->is_link[edge - graph->edges])
                g_array_append_val(walk->deferred, ((struct deferred_link){*path, *edge}));
            else
                hold_from_block(walk, *path, *edge);
        }
    }
}

static void follow_links(struct walk *walk)
{
    g_autoptr(GArray) deferred = g_steal_pointer(&walk->deferred);
    for (unsigned index = 0; index < walk->graph->root_links->len; index++)
        hold_from_root(walk, g_array_index(walk->graph->root_links, struct root_edge, index));
    for (unsigned index = 0; deferred && index < deferred->len; index++) {
        struct deferred_link link = g_array_index(deferred, struct deferred_link, index);
        if (walk->verdicts->kinds[link.block] != BLOCK_HELD)
            hold_from_block(walk, link.path, link.block);
    }
    follow_edges(walk);
}

static uint32_t add_root(struct walk *walk, enum root_kind kind, const char *name)
{
    struct leak_root root = {.kind = kind, .name = name};
    return g_array_append_val(walk->graph->roots, root)->len - 1;
}

/* The shared unwinder is known without its symbols; one that is linked in, only by them. */
static bool is_in_unwinder(struct symbols *symbols, const struct location *location)
{
    return location->kind == LOCATION_NATIVE && location->module &&
           (strstr(location->module->path, "/libgcc_s.so") ||
            g_str_has_prefix(symbols_name(symbols, location), "__register_frame"));
}

/* Three owners hold blocks in ways that no scan sees. The loader has some for threads that have ended, and
 * behind blocks that it made for the recorder. LuaJIT's compiler points to a place far below its buffer.
 * The unwinder of GCC 13 and later frees its index of a JIT's unwind tables at exit, but not the entries. */
static void hold_runtimes_blocks(struct walk *walk)
{
    const struct block_graph *graph = walk->graph;
    const GArray *modules = graph->memory->facts.modules;
    const struct module *loader = NULL;
    for (unsigned index = 0; index < modules->len; index++)
        if (g_array_index(modules, struct scanned_module, index).role == ROLE_LOADER)
            loader = g_array_index(modules, struct scanned_module, index).module;
    uint32_t of_loader = add_root(walk, ROOT_GLOBAL, "the dynamic loader");
    uint32_t of_compiler = add_root(walk, ROOT_GLOBAL, "the trace compiler");
    uint32_t of_unwinder = add_root(walk, ROOT_GLOBAL, "the unwinder");
    for (uint32_t block = 0; block < graph->set->count; block++) {
        if (walk->verdicts->kinds[block] == BLOCK_HELD)
            continue;
        const struct location *location = interned_location(
            graph->interned, interned_stack(graph->interned, block_set_at(graph->set, block).stack).location);
        if (loader && location->module == loader)
            hold_from_root(walk, (struct root_edge){of_loader, block, 0});
        else if (location->kind == LOCATION_INTERNAL && g_strcmp0(location->function, "trace compiler") == 0)
            hold_from_root(walk, (struct root_edge){of_compiler, block, 0});
        else if (is_in_unwinder(graph->symbols, location))
            hold_from_root(walk, (struct root_edge){of_unwinder, block, 0});
    }
    follow_edges(walk);
}

/* Whether the block may be part of a larger one that is unknown. */
static bool may_be_fragment(const struct block_set *set, uint32_t block)
{
    return block_set_at(set, block).origin == BLOCK_UNKNOWN || block_set_at(set, block).is_pool;
}

/* The next unknown piece in the same gap, upwards or downwards. */
static uint32_t neighbour_of(const struct block_set *set, uint32_t block, int direction)
{
    for (uint32_t next = block + direction; next < set->count && may_be_fragment(set, next);
         next += direction)
        if (block_set_at(set, next).origin == BLOCK_UNKNOWN)
            return next;
    return NO_BLOCK;
}

/* Last, so that a path which is known is preferred to this guess. */
static void hold_rest_of_gaps(struct walk *walk)
{
    const struct block_set *set = walk->graph->set;
    uint32_t root = add_root(walk, ROOT_MAPPING, "a block that was not recorded");
    for (uint32_t at = 0; at < walk->queued; at++) {
        uint32_t block = walk->queue[at];
        if (block_set_at(set, block).origin != BLOCK_UNKNOWN)
            continue;
        for (int direction = -1; direction <= 1; direction += 2) {
            uint32_t neighbour = neighbour_of(set, block, direction);
            if (neighbour != NO_BLOCK)
                hold_from_root(walk, (struct root_edge){root, neighbour, 0});
        }
        follow_edges(walk);
    }
}

GArray *held_blocks_find(struct block_graph *graph, struct verdicts *verdicts, bool has_unknown_blocks)
{
    g_autofree uint32_t *queue = g_new(uint32_t, graph->set->count);
    struct walk walk = {graph, verdicts, g_array_new(false, false, sizeof(struct holder_path)),
                        .queue = queue, .keeps_done = has_unknown_blocks};
    walk.deferred = graph->is_link ? g_array_new(false, false, sizeof(struct deferred_link)) : NULL;
    for (size_t kind = 0; kind < ROOT_KIND_COUNT; kind++) {
        for (unsigned index = 0; index < graph->root_edges[kind]->len; index++)
            hold_from_root(&walk, g_array_index(graph->root_edges[kind], struct root_edge, index));
        follow_edges(&walk);
    }
    follow_links(&walk);
    hold_runtimes_blocks(&walk);
    if (has_unknown_blocks)
        hold_rest_of_gaps(&walk);
    number_map_deinit(&walk.steps);
    return walk.paths;
}
