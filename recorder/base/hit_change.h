/* What a change of the control word does to hits, for `libtrace control` and for api.h. A probe that has
 * fired is gone, so `start` and `reset` must put it back. That is done before the word changes: cut short, it
 * has then only watched too much. */
#ifndef RECORDER_BASE_HIT_CHANGE_H
#define RECORDER_BASE_HIT_CHANGE_H

#include <stdbool.h>

#include "recorder/format/control_word.h"
#include "recorder/format/hit_records.h"

static inline bool hit_change_clears(uint64_t before, uint64_t after)
{
    return control_resets_of(before) != control_resets_of(after);
}

static inline bool hit_change_arms(uint64_t after)
{
    return control_state_of(after) == CONTROL_RECORDING;
}

static inline bool hit_probe_is_due(const struct hit_probe *probe, uint8_t mark)
{
    return probe->state == PROBE_SPENT && !(mark & HIT_RAN);
}

/* If not, no thread can go on within it, so it can be put back at any time. */
static inline bool hit_probe_covers_several(const struct hit_probe *probe)
{
    return probe->step < probe->size;
}

/* Whether a thread that goes on at this offset would run part of the armed probe as an instruction. */
static inline bool hit_probe_would_split(const struct hit_probe *probe, uint64_t offset)
{
    return offset >= (uint64_t)probe->offset + probe->step && offset < (uint64_t)probe->offset + probe->size;
}

#endif
