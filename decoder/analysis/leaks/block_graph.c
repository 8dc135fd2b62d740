#include "decoder/analysis/leaks/block_graph.h"

#include "decoder/analysis/leaks/list_heads.h"
#include "decoder/symbols/variables.h"
#include "recorder/base/compiler.h"

enum { BATCH = 512, NAMELESS_VARIABLE_SPAN = 256 };

struct builder {
    struct block_graph *graph;
    uint8_t *best_kinds; /* for each block: 1 + the earliest kind of root that points to it, or 0 */
    const struct scanned_area *area; /* of the latest root, which goes on to `root_end` */
    uint64_t root_start, root_end;
    uint32_t hint;
    const uint8_t *list_heads;
    uint64_t plain_start, plain_end; /* no thread-local lies between these */
    size_t batched;
    uint32_t sources[BATCH], targets[BATCH];
    uint64_t values[BATCH];
};

static bool is_thread_local(struct builder *builder, uint64_t address)
{
    if (likely(address >= builder->plain_start && address < builder->plain_end))
        return false;
    const GArray *ranges = builder->graph->memory->thread_locals;
    size_t before = addresses_up_to(ranges, address);
    builder->plain_start = before ? g_array_index(ranges, struct range, before - 1).end : 0;
    builder->plain_end =
        before < ranges->len ? g_array_index(ranges, struct range, before).start : UINT64_MAX;
    return address < builder->plain_start;
}

/* The loader keeps a plugin's thread-locals in a block, but they are roots, with names. */
static uint32_t source_of(struct builder *builder, uint64_t address)
{
    return is_thread_local(builder, address)
               ? NO_BLOCK
               : block_set_find_near(builder->graph->set, address, &builder->hint);
}

static bool was_allocated_by(const struct interned *interned, uint32_t stack, const struct module *module)
{
    for (; stack; stack = interned_stack(interned, stack).parent)
        if (interned_location(interned, interned_stack(interned, stack).location)->module == module)
            return true;
    return false;
}

/* A chunk of glibc's begins 16 bytes before its block, which is within the block before if that has used up
 * its chunk. So a pointer to the free chunk after malloc(24) leads to byte 16 of it. */
static bool is_next_chunk(struct set_block block, uint64_t value)
{
    return block.size > 16 && !block.is_pool && value == block.address + round_up(block.size + 8, 16) - 16;
}

static bool holds(const struct block_graph *graph, const struct scanned_module *module, uint32_t target,
                  uint64_t value)
{
    const struct set_block block = block_set_at(graph->set, target);
    switch (module ? module->role : ROLE_ORDINARY) {
    case ROLE_RECORDER:
        return false;
    case ROLE_ALLOCATOR: /* its caches still list blocks that they have handed out */
        return was_allocated_by(graph->interned, block.stack, module->module);
    case ROLE_C_LIBRARY:
        return block.origin == BLOCK_UNKNOWN ? graph->libc_holds_unknown_blocks
                                             : !is_next_chunk(block, value);
    default:
        return true;
    }
}

static enum root_kind kind_of(const struct scanned_area *area)
{
    if (area->kind == SCAN_AREA_MODULE)
        return ROOT_GLOBAL;
    if (area->kind == SCAN_AREA_THREAD_LOCAL || area->kind == SCAN_AREA_THREAD)
        return ROOT_THREAD_LOCAL;
    return area->kind == SCAN_AREA_STACK || strcmp(area->name, "[stack]") == 0 ? ROOT_STACK : ROOT_MAPPING;
}

static void begin_root(struct builder *builder, const struct scanned_area *area, uint64_t address)
{
    struct block_graph *graph = builder->graph;
    const struct scanned_module *module = scanned_module_of(graph->memory, area);
    struct leak_root root = {.kind = kind_of(area)};
    builder->area = area;
    builder->root_start = 0;
    builder->root_end = UINT64_MAX;
    if (module) {
        bool is_local = area->kind == SCAN_AREA_THREAD_LOCAL;
        root.module = module->module;
        root.offset = address - (is_local ? area->start : module->bias);
        uint64_t left = variable_bytes_left(graph->symbols, root.module, root.offset, is_local);
        builder->root_start = address;
        builder->root_end = address + (left ? left : NAMELESS_VARIABLE_SPAN);
    } else {
        root.tid = (uint32_t)area->label;
        root.name = area->kind == SCAN_AREA_THREAD               ? "a pthread key or argument"
                    : root.kind == ROOT_MAPPING && area->name[0] ? area->name
                                                                 : NULL;
    }
    g_array_append_val(graph->roots, root);
}

static bool is_news(struct builder *builder, enum root_kind kind, uint32_t block)
{
    uint8_t *best = &builder->best_kinds[block];
    if (*best && *best <= kind + 1)
        return false;
    *best = (uint8_t)(kind + 1);
    return true;
}

static void add_root_edge(struct block_graph *graph, enum root_kind kind, uint32_t block, uint64_t address)
{
    struct root_edge edge = {graph->roots->len - 1, block, address};
    g_array_append_val(graph->root_edges[kind], edge);
}

/* Known only with the C library's debug file. */
static bool is_malloc_state(const struct block_graph *graph, const struct scanned_area *area,
                            uint64_t address)
{
    const struct scanned_module *module = scanned_module_of(graph->memory, area);
    bool is_local = area->kind == SCAN_AREA_THREAD_LOCAL;
    const char *name = variable_name(graph->symbols, module->module,
                                     address - (is_local ? area->start : module->bias), is_local);
    return g_str_has_prefix(name, "main_arena") || g_str_has_prefix(name, "mp_") ||
           strcmp(name, "tcache") == 0;
}

/* What the C library points to among unknown pieces is mostly its free lists, and a freed block still has its
 * old pointers. So other paths come first, and this one says what it may be. */
static void add_doubtful_root(struct builder *builder, const struct scanned_area *area, uint64_t address,
                              uint32_t block)
{
    struct block_graph *graph = builder->graph;
    if (is_malloc_state(graph, area, address) || !is_news(builder, ROOT_MAPPING, block))
        return;
    struct leak_root root = {.kind = ROOT_MAPPING, .name = "the C library, perhaps as freed memory"};
    g_array_append_val(graph->roots, root);
    builder->area = NULL;
    add_root_edge(graph, ROOT_MAPPING, block, 0);
}

static void add_root_pointer(struct builder *builder, struct scanned_pointer pointer)
{
    struct block_graph *graph = builder->graph;
    const struct scanned_area *area = scanned_area_at(graph->memory, pointer.address);
    if (area->kind == SCAN_AREA_ALLOCATOR || area->kind == SCAN_AREA_DEAD_STACK)
        return;
    uint32_t block = block_set_find(graph->set, pointer.value);
    const struct scanned_module *module = scanned_module_of(graph->memory, area);
    if (block == NO_BLOCK || !holds(graph, module, block, pointer.value))
        return;
    if (module && module->role == ROLE_C_LIBRARY && block_set_at(graph->set, block).origin == BLOCK_UNKNOWN) {
        add_doubtful_root(builder, area, pointer.address, block);
        return;
    }
    if (!is_news(builder, kind_of(area), block))
        return;
    if (area != builder->area || pointer.address < builder->root_start ||
        pointer.address >= builder->root_end)
        begin_root(builder, area, pointer.address);
    add_root_edge(graph, kind_of(area), block, pointer.address - builder->root_start);
}

static void add_registers(struct builder *builder)
{
    struct block_graph *graph = builder->graph;
    const GArray *registers = graph->memory->facts.registers;
    for (unsigned index = 0; index < registers->len; index++) {
        struct scanned_register word = g_array_index(registers, struct scanned_register, index);
        uint32_t block = block_set_find(graph->set, word.value);
        if (block == NO_BLOCK || !is_news(builder, ROOT_REGISTER, block))
            continue;
        struct leak_root root = {.kind = ROOT_REGISTER, .tid = (uint32_t)word.tid};
        g_array_append_val(graph->roots, root);
        add_root_edge(graph, ROOT_REGISTER, block, 0);
    }
}

static bool add_root_link(struct builder *builder, struct scanned_pointer pointer)
{
    struct block_graph *graph = builder->graph;
    uint32_t block = builder->list_heads ? block_set_find(graph->set, pointer.value) : NO_BLOCK;
    if (!list_heads_is_link(builder->list_heads, graph->set, block, pointer.value))
        return false;
    const struct scanned_area *area = scanned_area_at(graph->memory, pointer.address);
    if (area->kind == SCAN_AREA_ALLOCATOR || area->kind == SCAN_AREA_DEAD_STACK ||
        !holds(graph, scanned_module_of(graph->memory, area), block, pointer.value))
        return false;
    if (area != builder->area || pointer.address < builder->root_start ||
        pointer.address >= builder->root_end)
        begin_root(builder, area, pointer.address);
    struct root_edge edge = {graph->roots->len - 1, block, pointer.address - builder->root_start};
    g_array_append_val(graph->root_links, edge);
    return true;
}

/* Leaves in `first_edges` the end of each block's edges, which are then filled in downwards. */
static void count_edges(struct builder *builder)
{
    struct block_graph *graph = builder->graph;
    const struct block_set *set = graph->set;
    size_t pointer_count = 0;
    struct cursor cursor = scan_cursor(graph->memory->pointers);
    for (struct scanned_pointer pointer = {0}; scan_next_pointer(&cursor, &pointer);) {
        uint32_t source = source_of(builder, pointer.address);
        if (source == NO_BLOCK && add_root_link(builder, pointer))
            continue;
        if (source == NO_BLOCK)
            add_root_pointer(builder, pointer);
        else if (++pointer_count < UINT32_MAX - set->count)
            graph->first_edges[source]++;
        else
            g_error("a process has too many pointers");
    }
    size_t total = 0;
    for (uint32_t block = 0; block <= set->count; block++) {
        total +=
            graph->first_edges[block] + (block < set->count && set->outers && set->outers[block] != NO_BLOCK);
        graph->first_edges[block] = (uint32_t)total;
    }
    graph->edges = g_new(uint32_t, total + 1);
    graph->is_link = builder->list_heads ? g_new0(uint8_t, total + 1) : NULL;
}

static void store_batch(struct builder *builder)
{
    struct block_graph *graph = builder->graph;
    block_set_find_many(graph->set, builder->values, builder->targets, builder->batched);
    for (size_t i = 0; i < builder->batched; i++) {
        uint32_t edge = --graph->first_edges[builder->sources[i]];
        graph->edges[edge] = builder->targets[i];
        if (graph->is_link)
            graph->is_link[edge] =
                list_heads_is_link(builder->list_heads, graph->set, builder->targets[i], builder->values[i]);
    }
    builder->batched = 0;
}

static void fill_edges(struct builder *builder)
{
    struct block_graph *graph = builder->graph;
    const struct block_set *set = graph->set;
    struct cursor cursor = scan_cursor(graph->memory->pointers);
    for (struct scanned_pointer pointer = {0}; scan_next_pointer(&cursor, &pointer);) {
        builder->sources[builder->batched] = source_of(builder, pointer.address);
        builder->values[builder->batched] = pointer.value;
        if (builder->sources[builder->batched] != NO_BLOCK && ++builder->batched == BATCH)
            store_batch(builder);
    }
    store_batch(builder);
    for (uint32_t block = 0; set->outers && block < set->count; block++)
        if (set->outers[block] != NO_BLOCK)
            graph->edges[--graph->first_edges[block]] = set->outers[block];
}

void block_graph_build(struct block_graph *graph)
{
    graph->first_edges = g_new0(uint32_t, graph->set->count + 1);
    graph->roots = g_array_new(false, false, sizeof(struct leak_root));
    for (size_t kind = 0; kind < ROOT_KIND_COUNT; kind++)
        graph->root_edges[kind] = g_array_new(false, false, sizeof(struct root_edge));
    g_autofree uint8_t *best_kinds = g_new0(uint8_t, graph->set->count);
    graph->root_links = g_array_new(false, false, sizeof(struct root_edge));
    g_autofree uint8_t *list_heads =
        graph->may_have_collector ? list_heads_find(graph->set, graph->memory) : NULL;
    struct builder builder = {.graph = graph, .best_kinds = best_kinds, .list_heads = list_heads};
    count_edges(&builder);
    add_registers(&builder);
    fill_edges(&builder);
}

void block_graph_deinit(struct block_graph *graph)
{
    g_free(graph->first_edges);
    g_free(graph->edges);
    g_free(graph->is_link);
    g_array_unref(graph->root_links);
    g_array_unref(graph->roots);
    for (size_t kind = 0; kind < ROOT_KIND_COUNT; kind++)
        g_array_unref(graph->root_edges[kind]);
}
