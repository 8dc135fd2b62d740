#include "recorder/calls/function_ids.h"

#include "recorder/calls/function_choice.h"
#include "recorder/calls/value_choice.h"
#include "recorder/format/call_records.h"
#include "recorder/libcalls/library_functions.h"
#include "recorder/modules/modules.h"
#include "recorder/stacks/frames.h"
#include "recorder/state/image.h"
#include "recorder/store/definitions.h"

_Atomic uint64_t function_id_slots[2][FUNCTION_INDEX_COUNT];

/* So that a process without calls never touches the slots' pages. */
static _Atomic bool image_has_calls;

static void remember(uintptr_t function, uint32_t id)
{
    size_t index = function_id_index(function);
    bool is_second = atomic_load_explicit(&function_id_slots[0][index], memory_order_relaxed) &&
                     !atomic_load_explicit(&function_id_slots[1][index], memory_order_relaxed);
    atomic_store_explicit(&function_id_slots[is_second][index], function_id_key(function) | id,
                          memory_order_release);
}

static uint32_t traits_of(uintptr_t function)
{
    bool is_watched = function_is_chosen(SETTING_KEEP_SLOWEST, function);
    /* A read that is short a million times is just the call that blocks once. */
    bool is_always_timed = image_settings.min_time_ns &&
                           (is_watched || function & FUNCTION_IS_LIBRARY || value_choice_of(function));
    return (is_watched ? FUNCTION_WATCHED : 0) | (is_always_timed ? FUNCTION_ALWAYS_TIMED : 0);
}

static uint32_t define(uintptr_t function)
{
    if (!function_is_chosen(SETTING_FUNCTIONS, function))
        return FUNCTION_LEFT_OUT;
    uint32_t frame =
        function & FUNCTION_IS_LIBRARY ? library_function_id(function) : frames_of_function(function);
    if (frame > FUNCTION_FRAME_MASK)
        image_note_lost_event();
    return frame && frame <= FUNCTION_FRAME_MASK ? frame | traits_of(function) : 0;
}

uint32_t function_id_find(uintptr_t function)
{
    uint32_t id = function_id_known(function);
    if (id)
        return id;
    if (!image_has_calls) {
        definitions_write_extended(EXTENDED_CALL_USED, NULL, 0, NULL, 0);
        image_has_calls = true;
    }
    if ((id = define(function)))
        remember(function, id);
    return id;
}

static void forget_all(void)
{
    for (size_t side = 0; image_has_calls && side < 2; side++)
        for (size_t index = 0; index < FUNCTION_INDEX_COUNT; index++)
            if (atomic_load_explicit(&function_id_slots[side][index], memory_order_relaxed))
                atomic_store_explicit(&function_id_slots[side][index], 0, memory_order_relaxed);
}

void function_ids_forget_module(struct loaded_module *module)
{
    (void)module;
    forget_all();
}

void function_ids_forget_parent(void)
{
    forget_all();
    image_has_calls = false;
}
