#include "decoder/report/calls/wait_words.h"

#include <inttypes.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"

void wait_append_lock(GString *text, const struct call_wait *wait, struct symbols *symbols)
{
    const char *name = wait_lock_name(wait, symbols);
    const struct frame *site = wait_lock_site(wait, symbols);
    if (name)
        g_string_append(text, name);
    else if (site && site->file && site->line)
        g_string_append_printf(text, "the lock taken at %s:%u", text_base_name(site->file), site->line);
    else if (site || wait->taker)
        g_string_append_printf(text, "the lock taken in %s",
                               symbols_short_name(symbols, (site ? site : wait->taker)->function));
    else
        g_string_append_printf(text, "the lock at 0x%" PRIx64, wait->lock);
}

void wait_append_state(GString *text, const struct call_wait *wait, struct symbols *symbols)
{
    static const char *const states[WAIT_KIND_COUNT] = {
        [WAIT_OTHER] = "blocked",
        [WAIT_IO] = "blocked on I/O",
        [WAIT_POLL] = "waiting for an event",
        [WAIT_SLEEP] = "asleep",
        [WAIT_CONDITION] = "waiting to be woken",
        [WAIT_LOCK] = "waiting for a lock",
        [WAIT_JOIN] = "waiting for a thread or child",
        [WAIT_PROCESSOR] = "waiting for a processor",
        [WAIT_RECORDER] = "held up by libtrace storing a buffer",
    };
    static const char *const verbs[LOCK_MODE_COUNT] = {
        [LOCK_MUTEX] = "for", [LOCK_READ] = "to read-lock", [LOCK_WRITE] = "to write-lock"};
    g_string_append(text, wait->is_guessed ? "probably " : "");
    if (!wait->lock) {
        g_string_append(text, states[wait->kind]);
        return;
    }
    g_string_append_printf(text, "waiting %s%s ", wait->is_unfinished ? "in vain " : "", verbs[wait->mode]);
    wait_append_lock(text, wait, symbols);
}

void wait_append_thread(GString *text, uint32_t tid, const char *name)
{
    g_string_append_printf(text, "thread %u", tid);
    if (name)
        g_string_append_printf(text, " (%s)", name);
}

void wait_append_holder(GString *text, const struct call_wait *wait, struct symbols *symbols)
{
    const struct lock_holder *holder = &wait->holder;
    if (!holder->tid) {
        g_string_append(text, "its holder was not recorded");
        return;
    }
    g_string_append(text, "held ");
    if (holder->held_ns && holder->held_ns < wait->ns - wait->ns / 10)
        g_string_append_printf(text, "for %s of that ", units_duration((double)holder->held_ns).text);
    g_string_append(text, "by ");
    wait_append_thread(text, holder->tid, holder->thread_name);
    if (holder->function)
        g_string_append_printf(text, " in %s", symbols_short_name(symbols, holder->function->function));
    for (size_t index = 0; index < holder->callee_count; index++)
        g_string_append_printf(text, " %s %s", index || holder->function ? ">" : "in",
                               symbols_short_name(symbols, holder->callees[index]->function));
    if (wait->free_ns > wait->ns / 2)
        g_string_append_printf(text, "; it was free for %s in which the waiter did not run",
                               units_duration((double)wait->free_ns).text);
}

static void json_lock(struct json *json, const struct call_wait *wait, struct symbols *symbols)
{
    const struct frame *site = wait_lock_site(wait, symbols);
    json_begin_object(json, "lock");
    json_string(json, "name", wait_lock_name(wait, symbols));
    json_unsigned(json, "address", wait->lock);
    json_string(json, "mode", lock_mode_name(wait->mode));
    frame_json(json, site ? site : &(struct frame){.function = wait->taker ? wait->taker->function : NULL});
    json_end_object(json);
}

void wait_json(struct json *json, const char *key, const struct call_wait *wait, struct symbols *symbols)
{
    if (!wait) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_string(json, "kind", wait_kind_name(wait->kind));
    json_unsigned(json, "start_ns", wait->start);
    json_unsigned(json, "duration_ns", wait->ns);
    json_bool(json, "guessed", wait->is_guessed);
    json_bool(json, "unfinished", wait->is_unfinished);
    if (wait->lock)
        json_lock(json, wait, symbols);
    else
        json_null(json, "lock");
    json_end_object(json);
}

void wait_json_holder(struct json *json, const struct call_wait *wait)
{
    if (!wait || !wait->holder.tid) {
        json_null(json, "waited_for");
        return;
    }
    const struct lock_holder *holder = &wait->holder;
    json_begin_object(json, "waited_for");
    json_unsigned(json, "tid", holder->tid);
    json_string(json, "function", holder->function ? holder->function->function : NULL);
    json_string(json, "thread_name", holder->thread_name);
    json_unsigned_or_null(json, "held_ns", holder->held_ns);
    json_begin_array(json, "callees");
    for (size_t index = 0; index < holder->callee_count; index++)
        json_string(json, NULL, holder->callees[index]->function);
    json_end_array(json);
    json_end_object(json);
}
