/* Scripts as a kind: their observer. The runtimes themselves are in preload/script/. */
#include "recorder/scripts/jit_files.h"
#include "recorder/scripts/script_frames.h"
#include "recorder/scripts/script_state.h"
#include "recorder/state/observers.h"

static void clear_scratch(struct buffer *buffer)
{
    scratch_clear(&script_state(buffer)->runtime);
    scratch_clear(&script_state(buffer)->spidermonkey);
}

static void release_scratch(struct buffer *buffer)
{
    scratch_free(&script_state(buffer)->runtime);
    scratch_free(&script_state(buffer)->spidermonkey);
    scratch_free(&script_state(buffer)->python);
}

const struct observer scripts_observer = {.forked = script_start_epoch,
                                          .ending = jit_files_copy,
                                          .buffer_abandoned = clear_scratch,
                                          .buffer_released = release_scratch};
