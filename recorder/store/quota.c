#include "recorder/store/quota.h"

#include <stdatomic.h>
#include <string.h>

#include "recorder/store/problems.h"
#include "recorder/store/ring/checkpoint.h"
#include "recorder/store/ring/stream.h"

/* In parts of the limit. */
enum { TOTALS_SHARE = 16, RESERVED_TOTALS_SHARE = 64, KEPT_FROM_NAMES_SHARE = 8 };

enum { FRAME_BYTES = 8, MIDDLE_DEPTH = 3, EIGHTHS = 8 };

static struct quota {
    _Atomic uint64_t reserved_entries, reserved_frames;
    _Atomic bool is_full;
    _Atomic bool has_told_of_names, has_told_of_short, has_told_of_unknown, has_told_of_functions;
} quota;

void quota_start(void)
{
    memset(&quota, 0, sizeof quota);
}

/* The note is itself a definition, so this may be entered again. */
static bool tell_once(_Atomic bool *has_told, bool is_loss, const char *text)
{
    if (!*has_told && !atomic_exchange(has_told, true))
        problem_note(is_loss, "LIBTRACE_MAX_SIZE left no room for %s", text);
    return false;
}

bool quota_allows_names(void)
{
    return !ring_is_on() || stream_planned_file_size() < ring_limit - ring_limit / KEPT_FROM_NAMES_SHARE ||
           tell_once(&quota.has_told_of_names, false, "later thread names, marks and children's endings");
}

bool quota_allows_stacks(void)
{
    if (!ring_is_on())
        return true;
    if (!quota.is_full && (!ring_has_free_bytes() || checkpoint_expected_size() >= ring_limit / TOTALS_SHARE))
        quota.is_full = true;
    return !quota.is_full;
}

static bool take(_Atomic uint64_t *taken, uint64_t most)
{
    return *taken < most && atomic_fetch_add(taken, 1) < most;
}

static bool take_entry(unsigned eighths)
{
    uint64_t entries = ring_limit / RESERVED_TOTALS_SHARE / checkpoint_entry_size();
    return take(&quota.reserved_entries, entries * eighths / EIGHTHS);
}

bool quota_take_frame(void)
{
    return !ring_is_on() || ring_has_free_bytes() ||
           take(&quota.reserved_frames, ring_limit / RING_RESERVE_SHARE / FRAME_BYTES);
}

bool quota_take_function(void)
{
    return quota_allows_stacks() || take_entry(EIGHTHS) ||
           tell_once(&quota.has_told_of_functions, true,
                     "more functions; their calls are counted as unknown");
}

/* The deeper, the more different ones there are, so the deep ones must leave most of the reserve. */
bool quota_take_short_stack(size_t depth)
{
    return ring_is_on() && take_entry(depth > MIDDLE_DEPTH ? 2 : depth > 1 ? 5 : EIGHTHS);
}

size_t quota_next_depth(size_t depth)
{
    return depth > MIDDLE_DEPTH ? MIDDLE_DEPTH : depth > 1;
}

void quota_note_short_stack(void)
{
    tell_once(&quota.has_told_of_short, false,
              "more whole stacks; later ones have only their innermost frames");
}

void quota_note_unknown_stack(void)
{
    if (ring_is_on())
        tell_once(&quota.has_told_of_unknown, true, "more stacks; what they allocate is counted as unknown");
}

bool quota_is_limited(void)
{
    return ring_is_on();
}
