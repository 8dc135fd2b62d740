/* The heap as a kind: its observer, and its summary. */
#include <string.h>

#include "recorder/heap/heap_order.h"
#include "recorder/heap/heap_quick.h"
#include "recorder/heap/heap_summary.h"
#include "recorder/heap/proc_files.h"
#include "recorder/heap/resident.h"
#include "recorder/heap/sampling.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/ring/tally.h"

static void start(void)
{
    proc_files_start();
    resident_start();
    sampling_start();
}

static void start_in_child(void)
{
    heap_order_forget_all();
    sampling_forget_all();
    start();
}

static bool take_buffer(struct buffer *buffer)
{
    struct heap_state *state = heap_state(buffer);
    state->tick_seen = 0;
    state->stamp_credit = state->until_stamp = 0;
    if (!(image_settings.recorded & RECORDED_HEAP))
        return true;
    if (!state->coder)
        state->coder = memory_allocate(sizeof *state->coder);
    return state->coder != NULL;
}

static void begin_block(struct buffer *buffer)
{
    struct heap_state *state = heap_state(buffer);
    if (state->coder)
        memset(state->coder, 0, sizeof *state->coder);
    bool is_quick = state->coder && !image_settings.sample_interval &&
                    (!summaries_are_kept() || live_table_has_small_blocks()) &&
                    control_state_of(guarded_value(buffer->control_seen)) == CONTROL_RECORDING;
    state->quick_mode = is_quick ? heap_quick_mode() : HEAP_QUICK_NEVER;
}

static void release_buffer(struct buffer *buffer)
{
    struct heap_state *state = heap_state(buffer);
    if (state->tally)
        totals_deinit(&state->tally->totals);
    memory_free(state->tally, sizeof *state->tally);
    memory_free(state->coder, sizeof *state->coder);
}

const struct observer heap_observer = {
    .started = start,
    .forked = start_in_child,
    .ending = resident_record_last,
    .buffer_taken = take_buffer,
    .block_began = begin_block,
    .buffer_released = release_buffer,
    .summary = &heap_summary,
};
