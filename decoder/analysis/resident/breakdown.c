#include "decoder/analysis/resident/breakdown.h"

enum { GLIBC_HEADER = 8, GLIBC_SMALLEST_CHUNK = 32, ALIGNMENT = 16, PASSED_BLOCKS = 1024 };

const struct part_words resident_part_words[PART_COUNT] = {
    [PART_LIVE] = {"live", "live blocks", ""},
    [PART_OVERHEAD] = {"overhead", "allocator overhead", "headers and rounding"},
    [PART_FREE_BETWEEN] = {"free_between", "free space between blocks", "on pages that have a live block"},
    [PART_FREE_PAGES] = {"free_pages", "free pages", "which the allocator keeps"},
    [PART_INHERITED] = {"inherited", "inherited heap", "children's copies of a parent's heap"},
    [PART_MAPPINGS] = {"mappings", "anonymous mappings", "from mmap or sbrk, and not for blocks"},
    [PART_UNKNOWN] = {"unknown", "free space or mappings", "not told apart"},
    [PART_STACKS] = {"stacks", "stacks", ""},
    [PART_STATIC] = {"static", "static data", ""},
    [PART_FILES] = {"files", "files", "code, constants and mapped files"},
    [PART_SHARED] = {"shared", "shared memory", ""},
    [PART_RECORDER] = {"recorder", "libtrace", "its code and buffers"},
};

static const enum resident_part part_of_kind[AREA_KIND_COUNT] = {
    [AREA_ANONYMOUS] = PART_MAPPINGS, [AREA_BREAK] = PART_MAPPINGS, [AREA_STACK] = PART_STACKS,
    [AREA_DATA] = PART_STATIC,        [AREA_FILE] = PART_FILES,     [AREA_SHARED] = PART_SHARED,
    [AREA_RECORDER] = PART_RECORDER,
};

/* Goes up through the pages and the blocks together. */
struct sweep {
    struct breakdown *breakdown;
    const struct memory_map *map;
    const struct heap_layout *heap;
    GArray *window;               /* struct placed_block: those around the present page */
    size_t window_start;          /* the index of its first, among all blocks */
    struct placed_block upcoming; /* the one after the window */
    size_t next;                  /* the first that does not end below the page */
    size_t counted;               /* survivors before this one are in their pins */
    struct number_map pin_numbers;
    bool is_glibc;
    uint64_t bss_end;
    enum resident_part bss_part;
    double share;         /* of the present page, that counts for this process */
    bool is_shared;       /* the present page is also another process's */
    double free_below;    /* whole free pages since the area's last live block */
    double placed_bytes;  /* live, on resident pages */
    double unknown_bytes; /* with shared pages counted whole */
};

struct breakdown breakdown_new(uint32_t process, uint64_t time)
{
    return (struct breakdown){
        .process = process, .time = time, .pins = g_array_new(false, true, sizeof(struct pin))};
}

void breakdown_clear(void *breakdown)
{
    g_clear_pointer(&((struct breakdown *)breakdown)->pins, g_array_unref);
}

const char *breakdown_unplaced_text(enum unplaced unplaced)
{
#define SO ", so free space cannot be told from mappings, nor what pins it. "
    static const char *const texts[] = {
        [UNPLACED_SAMPLED] = "Sampling leaves out where most blocks lie" SO "Record without --sample.",
        [UNPLACED_RING] = "The ring has dropped where older blocks lie" SO "Record without --max-size.",
        [UNPLACED_MISSED] = "Some allocations were not recorded" SO "Record from the start, with no pause.",
        [UNPLACED_PAGES] = "The kernel did not say which pages of the heap are resident" SO
                           "Under a seccomp filter, ask while the process runs.",
    };
#undef SO
    return texts[unplaced];
}

/* Overhead is a gap in which the allocator could not put another block. glibc's chunks are of any size, and
 * the others round a size up by at most a quarter. */
static uint32_t overhead_of(const struct sweep *sweep, const struct placed_block *block, uint64_t gap)
{
    uint64_t size = block->end - block->start, page_size = sweep->map->page_size;
    if (footprint_is_own_mapping(block->start, size))
        return (uint32_t)MIN(gap, -block->end % page_size);
    uint64_t most = sweep->is_glibc ? GLIBC_SMALLEST_CHUNK : CLAMP(size / 4, ALIGNMENT, page_size);
    return gap <= most ? (uint32_t)gap : 0;
}

/* After the last block come endless ones at UINT64_MAX. */
static struct placed_block read_block(const struct sweep *sweep, bool is_first)
{
    struct placed_block block;
    if (sweep->heap->unplaced || !sweep->heap->next_block(sweep->heap->context, is_first, &block))
        return (struct placed_block){.start = UINT64_MAX, .end = UINT64_MAX};
    return block;
}

/* An allocator that is linked in shows in blocks with no header between them. */
static bool has_glibc_headers(const struct sweep *sweep)
{
    for (struct placed_block block = read_block(sweep, true), next; block.start != UINT64_MAX; block = next) {
        next = read_block(sweep, false);
        if (next.start - CLAMP(block.end, block.start, next.start) < GLIBC_HEADER)
            return false;
    }
    return true;
}

static void extend_window(struct sweep *sweep)
{
    if (sweep->next - sweep->window_start >= PASSED_BLOCKS) {
        g_array_remove_range(sweep->window, 0, sweep->next - sweep->window_start);
        sweep->window_start = sweep->next;
    }
    struct placed_block block = sweep->upcoming;
    sweep->upcoming = read_block(sweep, false);
    block.end = CLAMP(block.end, block.start, sweep->upcoming.start);
    block.overhead = overhead_of(sweep, &block, sweep->upcoming.start - block.end);
    g_array_append_val(sweep->window, block);
}

/* From `next` on. Valid until a later one is asked for. */
static inline const struct placed_block *block_at(struct sweep *sweep, size_t index)
{
    while (index >= sweep->window_start + sweep->window->len)
        extend_window(sweep);
    return &g_array_index(sweep->window, struct placed_block, index - sweep->window_start);
}

static void pin(struct sweep *sweep, size_t index, double bytes)
{
    const struct placed_block *block = block_at(sweep, index);
    GArray *pins = sweep->breakdown->pins;
    uint32_t number = number_map_get(&sweep->pin_numbers, block->site);
    if (!number) {
        number = g_array_append_vals(pins, &(struct pin){.site = block->site}, 1)->len;
        number_map_put(&sweep->pin_numbers, block->site, number);
    }
    struct pin *entry = &g_array_index(pins, struct pin, number - 1);
    entry->pinned_bytes += bytes;
    sweep->breakdown->pinned_bytes += bytes;
    if (index >= sweep->counted) {
        entry->blocks++;
        entry->bytes += (double)(block->end - block->start);
        sweep->counted = index + 1;
    }
}

static void add_bytes(struct sweep *sweep, enum resident_part part, uint64_t bytes)
{
    struct breakdown *breakdown = sweep->breakdown;
    breakdown->parts[part] += sweep->share * (double)bytes;
    if (sweep->is_shared && part == PART_INHERITED)
        breakdown->borrowed_bytes += sweep->share * (double)bytes;
    else if (sweep->is_shared && part < PART_INHERITED)
        breakdown->lent[part] += (1 - sweep->share) * (double)bytes;
}

static uint64_t overlap(uint64_t start, uint64_t end, uint64_t page, uint64_t page_end)
{
    return MIN(end, page_end) > MAX(start, page) ? MIN(end, page_end) - MAX(start, page) : 0;
}

/* Moves on to the first block that reaches `address`. */
static void skip_blocks_below(struct sweep *sweep, uint64_t address)
{
    for (;; sweep->next++) {
        const struct placed_block *block = block_at(sweep, sweep->next);
        if (block->start >= address || block->end + block->overhead > address)
            return;
    }
}

static bool is_inherited(const struct sweep *sweep, const struct memory_area *area, uint64_t page)
{
    const struct footprint *footprint = sweep->heap->footprint;
    return footprint_has(footprint, FOOTPRINT_INHERITED, page) ||
           (sweep->heap->has_unseen_parent && area->kind == AREA_BREAK &&
            !footprint_has(footprint, FOOTPRINT_KEPT, page));
}

static enum resident_part part_of_empty_page(const struct sweep *sweep, const struct memory_area *area,
                                             uint64_t page)
{
    if (page < sweep->bss_end)
        return sweep->bss_part;
    if (area->kind == AREA_STACK)
        return PART_STACKS;
    if (sweep->heap->unplaced)
        return PART_UNKNOWN;
    if (is_inherited(sweep, area, page))
        return PART_INHERITED;
    const struct footprint *footprint = sweep->heap->footprint;
    return footprint_has(footprint, FOOTPRINT_KEPT, page) ||
                   (area->kind == AREA_BREAK && footprint_has(footprint, FOOTPRINT_MAPPED, page))
               ? PART_FREE_PAGES
               : PART_MAPPINGS;
}

/* The blocks on a page that is mostly free pin the rest of it. glibc gives memory back only from the top of a
 * heap, so there a block also pins the free pages right below it. */
static void add_page_with_blocks(struct sweep *sweep, const struct memory_area *area, uint64_t page)
{
    uint64_t page_size = sweep->map->page_size, live = 0, overhead = 0;
    size_t end = sweep->next;
    for (; block_at(sweep, end)->start < page + page_size; end++) {
        const struct placed_block *block = block_at(sweep, end);
        live += overlap(block->start, block->end, page, page + page_size);
        overhead += overlap(block->end, block->end + block->overhead, page, page + page_size);
    }
    uint64_t rest = page_size - live - overhead;
    sweep->placed_bytes += (double)live;
    add_bytes(sweep, PART_LIVE, live);
    add_bytes(sweep, PART_OVERHEAD, overhead);
    enum resident_part part = page < sweep->bss_end             ? sweep->bss_part
                              : is_inherited(sweep, area, page) ? PART_INHERITED
                                                                : PART_FREE_BETWEEN;
    add_bytes(sweep, part, rest);
    const struct placed_block *first = block_at(sweep, sweep->next);
    if (sweep->is_glibc && sweep->free_below > 0 &&
        !footprint_is_own_mapping(first->start, first->end - first->start))
        pin(sweep, sweep->next, sweep->free_below);
    sweep->free_below = 0;
    for (size_t index = sweep->next; part == PART_FREE_BETWEEN && rest > page_size / 2 && index < end;
         index++)
        pin(sweep, index, (double)rest / (double)(end - sweep->next));
}

static void add_page(struct sweep *sweep, const struct memory_area *area, uint64_t page)
{
    uint64_t page_size = sweep->map->page_size;
    skip_blocks_below(sweep, page);
    if (block_at(sweep, sweep->next)->start < page + page_size) {
        add_page_with_blocks(sweep, area, page);
        return;
    }
    enum resident_part part = part_of_empty_page(sweep, area, page);
    add_bytes(sweep, part, page_size);
    sweep->free_below += part == PART_FREE_PAGES ? (double)page_size : 0;
    sweep->unknown_bytes += part == PART_UNKNOWN ? (double)page_size : 0;
}

/* A page that this process alone has counts whole, and the others share the rest of the area's size. */
static void add_pages(struct sweep *sweep, const struct memory_area *area)
{
    const struct page_group *first = &g_array_index(sweep->map->groups, struct page_group, area->first_group);
    double exclusive = 0, others = 0, pages = (double)area->resident_bytes / (double)sweep->map->page_size;
    for (const struct page_group *group = first; group < first + area->group_count; group++) {
        exclusive += __builtin_popcountll(group->resident & group->exclusive);
        others += __builtin_popcountll(group->resident & ~group->exclusive);
    }
    double own_share = others > 0 && exclusive <= pages ? 1 : pages / exclusive;
    double other_share = others > 0 ? MAX(pages - exclusive, 0) / others : 0;
    sweep->free_below = 0;
    for (const struct page_group *group = first; group < first + area->group_count; group++) {
        for (unsigned bit = 0; bit < PAGES_PER_GROUP; bit++) {
            bool is_exclusive = group->exclusive >> bit & 1;
            sweep->share = is_exclusive ? own_share : other_share;
            sweep->is_shared = !is_exclusive && other_share < 1;
            if (group->resident >> bit & 1 && sweep->share > 0)
                add_page(sweep, area, (group->first + bit) * sweep->map->page_size);
        }
    }
}

static void add_whole_area(struct sweep *sweep, const struct memory_area *area)
{
    enum resident_part part = area->end <= sweep->bss_end ? sweep->bss_part : part_of_kind[area->kind];
    skip_blocks_below(sweep, area->start);
    if (part == PART_MAPPINGS && area->resident_bytes > 0 &&
        (sweep->heap->unplaced || area->kind == AREA_BREAK ||
         block_at(sweep, sweep->next)->start < area->end)) {
        part = PART_UNKNOWN;
        sweep->unknown_bytes += (double)area->resident_bytes;
    }
    sweep->breakdown->parts[part] += (double)area->resident_bytes;
}

/* Blocks that could not be placed are taken to be resident, as far as the unknown memory has room for them.
 */
static void add_unplaced_blocks(const struct sweep *sweep)
{
    struct breakdown *breakdown = sweep->breakdown;
    double rest = MAX(sweep->heap->live_bytes - sweep->placed_bytes, 0);
    double present = MIN(rest, sweep->unknown_bytes);
    breakdown->absent_live_bytes += rest - present;
    breakdown->unplaced_live_bytes += present;
    if (sweep->unknown_bytes > 0 && !breakdown->unplaced)
        breakdown->unplaced = sweep->heap->unplaced ? sweep->heap->unplaced : UNPLACED_PAGES;
}

void breakdown_add(struct breakdown *breakdown, const struct memory_map *map, const struct heap_layout *heap)
{
    struct sweep sweep = {.breakdown = breakdown, .map = map, .heap = heap};
    sweep.is_glibc = !(map->flags & MAP_HAS_OTHER_ALLOCATOR) && has_glibc_headers(&sweep);
    sweep.upcoming = read_block(&sweep, true);
    sweep.window = g_array_new(false, false, sizeof(struct placed_block));
    for (guint index = 0; index < map->areas->len; index++) {
        const struct memory_area *area = memory_map_area(map, index);
        (area->group_count ? add_pages : add_whole_area)(&sweep, area);
        if (area->bss_size) {
            sweep.bss_end = area->end + area->bss_size;
            sweep.bss_part = part_of_kind[area->kind];
        }
    }
    add_unplaced_blocks(&sweep);
    breakdown->resident_bytes += (double)memory_map_resident_bytes(map);
    breakdown->swapped_bytes += (double)memory_map_swapped_bytes(map);
    number_map_deinit(&sweep.pin_numbers);
    g_array_unref(sweep.window);
}

void breakdown_finish(struct breakdown *breakdown)
{
    double unplaced = MIN(breakdown->unplaced_live_bytes, breakdown->parts[PART_UNKNOWN]);
    breakdown->parts[PART_LIVE] += unplaced;
    breakdown->parts[PART_UNKNOWN] -= unplaced;

    /* A child's share of a page is what the parent has there. */
    double lent = 0;
    for (enum resident_part part = 0; part < PART_INHERITED; part++)
        lent += breakdown->lent[part];
    double moved = MIN(lent, breakdown->borrowed_bytes);
    for (enum resident_part part = 0; moved > 0 && part < PART_INHERITED; part++)
        breakdown->parts[part] += moved * breakdown->lent[part] / lent;
    breakdown->parts[PART_INHERITED] = MAX(breakdown->parts[PART_INHERITED] - moved, 0);

    /* Pins count whole pages, also those shared with a process that is not in this breakdown. */
    if (breakdown->pinned_bytes <= breakdown_free_bytes(breakdown))
        return;
    double scale = breakdown_free_bytes(breakdown) / breakdown->pinned_bytes;
    breakdown->pinned_bytes *= scale;
    for (guint index = 0; index < breakdown->pins->len; index++)
        g_array_index(breakdown->pins, struct pin, index).pinned_bytes *= scale;
}
