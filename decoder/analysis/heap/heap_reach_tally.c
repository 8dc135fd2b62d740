#include "decoder/analysis/heap/heap_reach_tally.h"

#include "decoder/analysis/leaks/held_blocks.h"
#include "decoder/analysis/leaks/lost_blocks.h"
#include "decoder/analysis/leaks/unknown_blocks.h"
#include "decoder/base/compare.h"

/* The held blocks of one site that took one path. */
struct path_share {
    uint32_t path, site;
    double bytes, blocks;
};

struct tally {
    struct replay *replay;
    struct block_graph graph;
    struct verdicts verdicts;
    GArray *paths, *path_shares;
    struct number_map path_numbers, indirect_numbers;
};

static void *share_of(GArray *shares, struct number_map *numbers, uint32_t first, uint32_t site,
                      const void *empty)
{
    uint64_t key = (uint64_t)first << 32 | site;
    uint32_t number = number_map_get(numbers, key);
    if (!number)
        number_map_put(numbers, key, number = g_array_append_vals(shares, empty, 1)->len);
    return shares->data + (size_t)(number - 1) * g_array_get_element_size(shares);
}

static void tally_block(struct tally *tally, uint32_t index)
{
    const struct set_block block = block_set_at(tally->graph.set, index);
    struct heap_profile *profile = tally->replay->profile;
    struct heap_cost *cost = &heap_profile_site(profile, block.site)->cost;
    struct estimate estimate = estimate_block(tally->replay, block.size, block.interval);
    enum block_verdict verdict = tally->verdicts.kinds[index];
    if (verdict == BLOCK_HELD) {
        struct path_share empty = {tally->verdicts.details[index], block.site, 0, 0};
        struct path_share *share =
            share_of(tally->path_shares, &tally->path_numbers, empty.path, empty.site, &empty);
        share->bytes += estimate.bytes;
        share->blocks += estimate.blocks;
        cost->held_bytes += estimate.bytes;
        cost->held_blocks += estimate.blocks;
    } else if (verdict == BLOCK_INDIRECT) {
        struct indirect_share empty = {block_set_at(tally->graph.set, tally->verdicts.details[index]).site,
                                       block.site, 0, 0};
        struct indirect_share *share =
            share_of(profile->reach->shares, &tally->indirect_numbers, empty.owner, empty.site, &empty);
        share->bytes += estimate.bytes;
        share->blocks += estimate.blocks;
    } else {
        cost->lost_bytes += estimate.bytes;
        cost->lost_blocks += estimate.blocks;
        cost->cycle_blocks += verdict == BLOCK_LOST_IN_CYCLE ? estimate.blocks : 0;
    }
}

/* An inherited block has no site of its own, but its stack may have one. */
static struct holder_step step_of(const struct tally *tally, struct set_block block)
{
    uint32_t known = g_array_index(tally->replay->stack_sites, uint32_t, block.stack);
    bool takes_known = block.site == NO_SITE && block.origin != BLOCK_UNKNOWN && known >= 2;
    return (struct holder_step){block.stack, takes_known ? known - 2 : block.site, false};
}

static GArray *steps_of(const struct tally *tally, const struct holder_path *path)
{
    GArray *steps = g_array_new(false, false, sizeof(struct holder_step));
    for (bool has_gap = path->skips_blocks; path->parent != NO_INDEX; has_gap = false) {
        path = &g_array_index(tally->paths, struct holder_path, path->parent);
        struct holder_step step = step_of(tally, block_set_at(tally->graph.set, path->block));
        step.precedes_gap = has_gap;
        g_array_prepend_val(steps, step);
    }
    return steps;
}

static bool has_path(const struct site_reach *site, const struct leak_root *root, const GArray *steps)
{
    if (!site->steps || site->steps->len != steps->len || site->root.kind != root->kind ||
        site->root.module != root->module || site->root.tid != root->tid ||
        (root->module ? site->root.offset != root->offset : g_strcmp0(site->root.name, root->name) != 0))
        return false;
    for (unsigned index = 0; index < steps->len; index++)
        if (g_array_index(site->steps, struct holder_step, index).stack !=
            g_array_index(steps, struct holder_step, index).stack)
            return false;
    return true;
}

/* The workers of a server hold their blocks by the same path, so its shares add up over processes. */
static void offer_path(const struct tally *tally, const struct path_share *share)
{
    struct site_reach *site = heap_reach_site(tally->replay->profile->reach, share->site);
    const struct holder_path *path = &g_array_index(tally->paths, struct holder_path, share->path);
    struct leak_root root = g_array_index(tally->graph.roots, struct leak_root, path->root);
    root.offset += path->offset;
    g_autoptr(GArray) steps = steps_of(tally, path);
    if (has_path(site, &root, steps)) {
        site->holder_bytes += share->bytes;
        site->holder_blocks += share->blocks;
    } else if (!site->steps || share->bytes > site->holder_bytes) {
        site->holder_bytes = share->bytes;
        site->holder_blocks = share->blocks;
        site->root = root;
        g_clear_pointer(&site->steps, g_array_unref);
        site->steps = g_steal_pointer(&steps);
    }
}

static int compare_path_shares(const void *a, const void *b)
{
    const struct path_share *first = a, *second = b;
    if (first->site != second->site)
        return first->site < second->site ? -1 : 1;
    return COMPARE(second->bytes, first->bytes);
}

static void keep_best_paths(const struct tally *tally)
{
    g_array_sort(tally->path_shares, compare_path_shares);
    const struct path_share *shares = (const struct path_share *)tally->path_shares->data;
    for (unsigned index = 0; index < tally->path_shares->len; index++)
        if (index == 0 || shares[index].site != shares[index - 1].site)
            offer_path(tally, &shares[index]);
}

void heap_reach_tally(struct replay *replay, struct block_set *set, const struct scanned_memory *memory,
                      enum unknown_blocks unknown, bool has_script_heap)
{
    const struct heap_profile *profile = replay->profile;
    if (unknown)
        unknown_blocks_add(set, memory);
    g_autofree uint8_t *kinds = g_new0(uint8_t, set->count);
    g_autofree uint32_t *details = g_new(uint32_t, set->count);
    struct tally tally = {
        .replay = replay,
        .graph = {.set = set,
                  .memory = memory,
                  .interned = &profile->recording->interned,
                  .symbols = profile->symbols,
                  .libc_holds_unknown_blocks = unknown == UNKNOWN_MANY,
                  .may_have_collector = has_script_heap},
        .verdicts = {kinds, details},
        .path_shares = g_array_new(false, false, sizeof(struct path_share)),
    };
    block_graph_build(&tally.graph);
    block_set_drop_index(set);
    tally.paths = held_blocks_find(&tally.graph, &tally.verdicts, unknown);
    lost_blocks_find(&tally.graph, &tally.verdicts);
    for (uint32_t index = 0; index < set->count; index++)
        if (block_set_at(set, index).site != NO_SITE && block_set_at(set, index).is_counted)
            tally_block(&tally, index);
    keep_best_paths(&tally);
    number_map_deinit(&tally.path_numbers);
    number_map_deinit(&tally.indirect_numbers);
    g_array_unref(tally.path_shares);
    g_array_unref(tally.paths);
    block_graph_deinit(&tally.graph);
}

static void add_share(struct heap_profile *profile, const struct indirect_share *share)
{
    struct heap_site *site = heap_profile_site(profile, share->site);
    if (site->is_suppressed ||
        (share->owner != NO_SITE && heap_profile_site(profile, share->owner)->is_suppressed)) {
        site->cost.suppressed_lost_bytes += share->bytes;
        return;
    }
    site->cost.indirect_bytes += share->bytes;
    site->cost.indirect_blocks += share->blocks;
    if (share->owner == NO_SITE)
        return;
    heap_reach_site(profile->reach, share->owner)->owned_bytes += share->bytes;
    struct site_reach *reach = heap_reach_site(profile->reach, share->site);
    if (!reach->owner || share->bytes > reach->owner_bytes) {
        reach->owner = share->owner + 1;
        reach->owner_bytes = share->bytes;
    }
}

static int compare_sites(const void *a, const void *b)
{
    const struct heap_release *first = a, *second = b;
    return COMPARE(first->site, second->site);
}

static void index_releases(struct heap_profile *profile)
{
    GArray *releases = profile->reach->releases = g_array_copy(profile->releases);
    g_array_sort(releases, compare_sites);
    for (uint32_t index = 0; index < releases->len; index++) {
        uint32_t site = g_array_index(releases, struct heap_release, index).site;
        if (site != NO_SITE && heap_reach_site(profile->reach, site)->release_count++ == 0)
            heap_reach_site(profile->reach, site)->first_release = index;
    }
}

void heap_reach_finish(struct heap_profile *profile)
{
    if (!profile->reach)
        return;
    for (unsigned index = 0; index < profile->reach->shares->len; index++)
        add_share(profile, &g_array_index(profile->reach->shares, struct indirect_share, index));
    for (uint32_t index = 0; index < profile->sites->len; index++) {
        struct heap_cost *cost = &heap_profile_site(profile, index)->cost;
        if (!heap_profile_site(profile, index)->is_suppressed)
            continue;
        cost->suppressed_lost_bytes += cost->lost_bytes;
        cost->lost_bytes = cost->lost_blocks = cost->cycle_blocks = 0;
    }
    index_releases(profile);
    g_array_set_size(profile->reach->sites, profile->sites->len);
}
