#include "decoder/analysis/leaks/lost_blocks.h"

/* Tarjan's search for strongly connected components, without recursion: a list can be millions long. */
struct search {
    const struct block_graph *graph;
    struct verdicts *verdicts;
    uint32_t
        *lows; /* 0: not met. CLOSED: in a component. Else the lowest number that it is known to reach. */
    uint32_t next_number;
    GArray *calls;  /* struct call */
    GArray *open;   /* uint32_t: blocks that are in no component yet */
    GArray *closed; /* uint32_t: the others, a component after all that it points to */
};

struct call {
    uint32_t block, number;
    size_t edge;
};

#define CLOSED UINT32_MAX

static bool is_unheld(const struct search *search, uint32_t block)
{
    return block != NO_BLOCK && search->verdicts->kinds[block] != BLOCK_HELD &&
           block_set_at(search->graph->set, block).origin == BLOCK_OWN;
}

static void enter(struct search *search, uint32_t block)
{
    struct call call = {block, ++search->next_number, search->graph->first_edges[block]};
    search->lows[block] = call.number;
    g_array_append_val(search->calls, call);
    g_array_append_val(search->open, block);
}

/* Until the components are judged, a block's detail is its component's first block. */
static void close_component(struct search *search, uint32_t first)
{
    const uint32_t *open = (const uint32_t *)search->open->data;
    unsigned start = search->open->len - 1;
    while (open[start] != first)
        start--;
    unsigned size = search->open->len - start;
    for (unsigned index = start; index < search->open->len; index++) {
        search->lows[open[index]] = CLOSED;
        search->verdicts->kinds[open[index]] = size > 1 ? BLOCK_LOST_IN_CYCLE : BLOCK_LOST;
        search->verdicts->details[open[index]] = first;
    }
    g_array_append_vals(search->closed, open + start, size);
    g_array_set_size(search->open, start);
}

static void search_from(struct search *search, uint32_t start)
{
    const struct block_graph *graph = search->graph;
    for (enter(search, start); search->calls->len > 0;) {
        struct call *call = &g_array_index(search->calls, struct call, search->calls->len - 1);
        uint32_t *low = &search->lows[call->block];
        if (call->edge == graph->first_edges[call->block + 1]) {
            if (*low == call->number)
                close_component(search, call->block);
            g_array_set_size(search->calls, search->calls->len - 1);
            continue;
        }
        uint32_t target = graph->edges[call->edge];
        if (is_unheld(search, target) && search->lows[target] == 0) {
            enter(search, target); /* the same edge is looked at again afterwards */
            continue;
        }
        if (is_unheld(search, target))
            *low = MIN(*low, search->lows[target]);
        call->edge++;
    }
}

/* Backwards, so that a component is judged before those that it points to. `lows` is free again, and takes
 * the lost block that leads to each component, under its first block. */
static void find_indirect(struct search *search)
{
    struct verdicts *verdicts = search->verdicts;
    for (unsigned index = search->closed->len; index-- > 0;) {
        uint32_t block = g_array_index(search->closed, uint32_t, index), component = verdicts->details[block];
        uint32_t owner = search->lows[component] == CLOSED ? block : search->lows[component];
        const uint32_t *end = block_graph_edges(search->graph, block + 1);
        for (const uint32_t *edge = block_graph_edges(search->graph, block); edge < end; edge++) {
            if (is_unheld(search, *edge) && verdicts->details[*edge] != component)
                search->lows[verdicts->details[*edge]] = owner;
        }
    }
    for (unsigned index = 0; index < search->closed->len; index++) {
        uint32_t block = g_array_index(search->closed, uint32_t, index);
        verdicts->details[block] = search->lows[verdicts->details[block]];
        if (verdicts->details[block] != CLOSED)
            verdicts->kinds[block] = BLOCK_INDIRECT;
    }
}

void lost_blocks_find(const struct block_graph *graph, struct verdicts *verdicts)
{
    g_autofree uint32_t *lows = g_new0(uint32_t, graph->set->count);
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct call));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) closed = g_array_new(false, false, sizeof(uint32_t));
    struct search search = {graph, verdicts, lows, 0, calls, open, closed};
    for (uint32_t block = 0; block < graph->set->count; block++)
        if (is_unheld(&search, block) && lows[block] == 0)
            search_from(&search, block);
    find_indirect(&search);
}
