/* Calls as a kind: their observer, and their summary. */
#include "recorder/calls/call_deferral.h"
#include "recorder/calls/call_events.h"
#include "recorder/calls/call_summary.h"
#include "recorder/calls/function_choice.h"
#include "recorder/calls/open_ended.h"
#include "recorder/calls/program_events.h"
#include "recorder/calls/short_counters.h"
#include "recorder/modules/modules.h"
#include "recorder/state/observers.h"

static void start(void)
{
    call_events_start();
    function_choice_note_again();
}

static void forget_parent(void)
{
    call_events_start_again();
    function_ids_forget_parent();
    open_ended_forget_parent();
    program_events_forget_parent();
    short_counters_forget_parent();
    untimed_slots_forget_parent();
    function_choice_note_again();
}

static void forget_module(struct loaded_module *module)
{
    function_ids_forget_module(module);
    open_ended_forget_module(module);
    untimed_slots_forget_module(module->start, module->end);
}

static void begin_block(struct buffer *buffer)
{
    struct call_state *state = call_state(buffer);
    call_deferral_close_first_tier(buffer);
    *state = (struct call_state){
        .tally = state->tally, .tally_view = state->tally_view, .deferral = state->deferral};
}

static void release_buffer(struct buffer *buffer)
{
    short_counters_release(buffer);
    call_summary_release(buffer);
}

const struct observer calls_observer = {
    .started = start,
    .forked = forget_parent,
    .thread_ended = call_events_end_thread,
    .ending = short_counters_seal,
    .module_unloaded = forget_module,
    .block_began = begin_block,
    .ring_block_began = call_events_list_at_once,
    .buffer_abandoned = call_deferral_close_first_tier,
    .buffer_released = release_buffer,
    .summary = &call_summary,
};
