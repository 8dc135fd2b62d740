#include "decoder/analysis/heap/heap_ledger.h"

#include <math.h>

static void open_slice(struct heap_ledger *ledger, uint32_t index)
{
    struct heap_timeline *timeline = &ledger->profile->timeline;
    ledger->slice = &timeline->slices[index];
    ledger->slice->highest_bytes = MAX(ledger->slice->highest_bytes, ledger->held);
    ledger->slice_end =
        index + 1 < timeline->slice_count ? heap_timeline_end_of(timeline, index) : UINT64_MAX;
    ledger->earlier_changes = timeline->changes->len;
}

static void close_slice(struct heap_ledger *ledger)
{
    struct heap_slice *slice = ledger->slice;
    slice->live_bytes = ledger->held + ledger->departed;
    slice->pool_bytes = ledger->pool_bytes;
    slice->mapped_bytes = ledger->mapped_bytes;
    slice->resident_bytes = ledger->resident_bytes;
    GArray *changes = ledger->profile->timeline.changes;
    for (uint32_t index = ledger->earlier_changes; index < changes->len; index++) {
        struct heap_change *change = &g_array_index(changes, struct heap_change, index);
        heap_ledger_save_high(ledger, &g_array_index(ledger->accounts, struct heap_account, change->site),
                              change);
    }
}

static uint32_t slice_index(const struct heap_ledger *ledger)
{
    return (uint32_t)(ledger->slice - ledger->profile->timeline.slices);
}

void heap_ledger_init(struct heap_ledger *ledger, struct heap_profile *profile)
{
    *ledger = (struct heap_ledger){
        .profile = profile,
        .accounts = g_array_new(false, true, sizeof(struct heap_account)),
    };
    open_slice(ledger, 0);
}

uint32_t heap_ledger_add_site(struct heap_ledger *ledger, uint32_t stack, uint32_t owner, bool is_pool)
{
    struct heap_site site = {.stack = stack, .owner = owner, .is_pool = is_pool};
    g_array_append_val(ledger->profile->sites, site);
    g_array_set_size(ledger->accounts, ledger->profile->sites->len);
    return ledger->accounts->len - 1;
}

void heap_ledger_open_change(struct heap_ledger *ledger, uint32_t site)
{
    GArray *changes = ledger->profile->timeline.changes;
    struct heap_change change = {.site = site, .slice = slice_index(ledger), .lowest = INFINITY};
    g_array_append_val(changes, change);
    struct heap_account *account = &g_array_index(ledger->accounts, struct heap_account, site);
    account->change = changes->len;
    account->opening = account->held;
}

void heap_ledger_hold_in_process(struct heap_ledger *ledger, uint32_t process, double bytes)
{
    struct heap_process *own = heap_profile_process(ledger->profile, process);
    own->held_bytes += bytes;
    own->peak_bytes = MAX(own->peak_bytes, own->held_bytes);
}

static void forget_changes(struct heap_ledger *ledger)
{
    for (uint32_t site = 0; site < ledger->accounts->len; site++)
        g_array_index(ledger->accounts, struct heap_account, site).change = 0;
}

void heap_ledger_extend(struct heap_ledger *ledger, uint64_t end)
{
    struct heap_timeline *timeline = &ledger->profile->timeline;
    uint32_t index = slice_index(ledger), earlier_changes = ledger->earlier_changes;
    timeline->slice_count = index + 1;
    unsigned halvings = heap_timeline_extend(timeline, end, ledger->accounts->len);
    open_slice(ledger, (uint32_t)((uint64_t)index >> halvings));
    if (halvings > 0)
        forget_changes(ledger);
    else
        ledger->earlier_changes = earlier_changes;
}

void heap_ledger_copy(struct heap_ledger *copy, const struct heap_ledger *ledger,
                      struct heap_profile *profile)
{
    *copy = *ledger;
    copy->profile = profile;
    copy->accounts = g_array_copy(ledger->accounts);
    copy->slice = &profile->timeline.slices[slice_index(ledger)];
}

void heap_ledger_advance(struct heap_ledger *ledger, uint64_t position)
{
    struct heap_timeline *timeline = &ledger->profile->timeline;
    while (position >= ledger->slice_end && ledger->slice_end != UINT64_MAX) {
        close_slice(ledger);
        uint32_t next = slice_index(ledger) + 1;
        if (next % 2 == 0 && heap_timeline_bound(timeline, ledger->accounts->len)) {
            next /= 2;
            forget_changes(ledger);
        }
        open_slice(ledger, next);
    }
}

void heap_ledger_restart_peak(struct heap_ledger *ledger)
{
    ledger->profile->totals.peak_bytes = ledger->held;
    ledger->profile->peak_time = ledger->now;
    ledger->slice->highest_bytes = ledger->held;
    ledger->peak_number++;
    ledger->high_number++;
    for (uint32_t index = 0; ledger->profile->processes && index < ledger->profile->processes->len; index++) {
        struct heap_process *process = heap_profile_process(ledger->profile, index);
        process->peak_bytes = process->held_bytes;
    }
}

void heap_ledger_depart(struct heap_ledger *ledger, uint32_t site, double bytes, bool lived_long)
{
    double pool_bytes = ledger->pool_bytes;
    struct heap_change *change = heap_ledger_hold(ledger, site, -bytes);
    if (heap_ledger_in_last_slice(ledger)) {
        change->live_change += bytes;
        ledger->departed += bytes;
        ledger->pool_bytes = pool_bytes;
    } else if (lived_long) {
        change->not_returned += bytes;
    }
}

void heap_ledger_finish(struct heap_ledger *ledger)
{
    struct heap_profile *profile = ledger->profile;
    heap_ledger_advance(ledger, UINT64_MAX);
    close_slice(ledger);
    for (uint32_t site = 0; site < profile->sites->len; site++) {
        const struct heap_account *account = &g_array_index(ledger->accounts, struct heap_account, site);
        if (account->peak_number != ledger->peak_number)
            heap_profile_site(profile, site)->cost.peak_bytes = account->held;
    }
    g_array_unref(ledger->accounts);
    heap_timeline_finish(&profile->timeline, profile->sites->len);
}
