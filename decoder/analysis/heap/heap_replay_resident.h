/* The part of a replay that meets the kernel's figures: what each running process holds, and the breakdown of
 * each memory map by the blocks that were live at its moment. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_REPLAY_RESIDENT_H
#define DECODER_ANALYSIS_HEAP_HEAP_REPLAY_RESIDENT_H

#include "decoder/analysis/heap/heap_replay_state.h"

/* Hands the parents' footprints to the children that were forked by this time. */
void replay_forks_until(struct replay *replay, uint64_t time);

void replay_memory_map(struct replay *replay, const struct event *event);

/* Before the process's state is cleared. */
void replay_survey_process(struct replay *replay, const struct event *event);

static inline void replay_note_footprint(struct replay *replay, const struct event *event)
{
    if (!replay->profile->breakdowns || event->flags & EVENT_POOL)
        return;
    if (event->time >= replay->next_fork_time)
        replay_forks_until(replay, event->time);
    footprint_add(&process_of(replay, event)->footprint, event->address, event->size);
}

#endif
