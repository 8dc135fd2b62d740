#include "decoder/analysis/heap/heap_replay_state.h"

uint32_t replay_new_site(struct replay *replay, uint32_t stack, uint32_t owner, bool is_pool)
{
    if (!heap_selection_has_stack(replay->selection, stack))
        return NO_SITE;
    return heap_ledger_add_site(&replay->ledger, stack, owner, is_pool);
}

void replay_track_release(struct replay *replay, const struct event *event, uint32_t site,
                          struct estimate estimate)
{
    if (!replay->tracks_releases || !replay->is_counting)
        return;
    GArray *releases = replay->profile->releases;
    struct heap_release release = {event->stack, site, event->flags & EVENT_REALLOCATION, 0, 0};
    uint64_t key = (uint64_t)release.stack << 32 | (uint32_t)(site << 1 | release.is_reallocation);
    uint32_t number = number_map_get(&replay->releases, key);
    if (number == 0) {
        number = g_array_append_val(releases, release)->len;
        number_map_put(&replay->releases, key, number);
    }
    g_array_index(releases, struct heap_release, number - 1).count += estimate.blocks;
    g_array_index(releases, struct heap_release, number - 1).bytes += estimate.bytes;
}
