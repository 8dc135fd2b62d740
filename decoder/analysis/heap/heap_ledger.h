/* The running accounts behind a profile: what each site holds now, what it held at the peak, and the slice
 * of the timeline that is being filled. Every operation takes constant time. */
#ifndef DECODER_ANALYSIS_HEAP_HEAP_LEDGER_H
#define DECODER_ANALYSIS_HEAP_HEAP_LEDGER_H

#include "decoder/analysis/heap/heap_profile.h"

struct heap_account {
    double held;
    /* Until a site changes after a new peak, what it holds is what it held then: its share is saved lazily.
     */
    uint64_t peak_number;
    uint64_t high_number; /* the same for the highest moment of the slice */
    double opening;       /* what it held before its change in this slice */
    uint32_t change;      /* its latest in the timeline, from 1 */
};

struct heap_ledger {
    struct heap_profile *profile;
    GArray *accounts; /* struct heap_account, for each site */
    double held, pool_bytes, mapped_bytes, resident_bytes;
    double departed; /* held by processes that ended in the last slice, which the timeline still shows */
    uint64_t now, peak_number, high_number;
    struct heap_slice *slice;
    uint64_t slice_end;
    uint32_t earlier_changes; /* how many belong to slices that are closed */
    bool goes_on;             /* the timeline will be extended, so its last slice is not the end */
};

void heap_ledger_init(struct heap_ledger *ledger, struct heap_profile *profile);

/* Closes the accounts into the profile, and frees the ledger's own memory. */
void heap_ledger_finish(struct heap_ledger *ledger);

uint32_t heap_ledger_add_site(struct heap_ledger *ledger, uint32_t stack, uint32_t owner, bool is_pool);

/* Moves on to the slice that holds `position`, which is at or after slice_end. */
void heap_ledger_advance(struct heap_ledger *ledger, uint64_t position);

/* Makes the timeline reach `end`. */
void heap_ledger_extend(struct heap_ledger *ledger, uint64_t end);

/* The copy belongs to `profile`, which has a copy of the ledger's timeline. */
void heap_ledger_copy(struct heap_ledger *copy, const struct heap_ledger *ledger,
                      struct heap_profile *profile);

/* Forgets earlier peaks: the time asked for begins. */
void heap_ledger_restart_peak(struct heap_ledger *ledger);

/* Takes bytes that stay live out of the heap, because their process has ended. */
void heap_ledger_depart(struct heap_ledger *ledger, uint32_t site, double bytes, bool lived_long);

void heap_ledger_open_change(struct heap_ledger *ledger, uint32_t site);
void heap_ledger_hold_in_process(struct heap_ledger *ledger, uint32_t process, double bytes);

static inline bool heap_ledger_in_last_slice(const struct heap_ledger *ledger)
{
    return ledger->slice_end == UINT64_MAX && !ledger->goes_on;
}

static inline void heap_ledger_save_high(const struct heap_ledger *ledger, struct heap_account *account,
                                         struct heap_change *change)
{
    if (account->high_number != ledger->high_number) {
        account->high_number = ledger->high_number;
        change->until_highest = account->held - account->opening;
    }
}

/* Changes what a site holds. Returns its entry for this slice. */
static inline struct heap_change *heap_ledger_hold(struct heap_ledger *ledger, uint32_t site, double bytes)
{
    struct heap_profile *profile = ledger->profile;
    struct heap_account *account = &g_array_index(ledger->accounts, struct heap_account, site);
    struct heap_site *entry = heap_profile_site(profile, site);
    if (account->peak_number != ledger->peak_number) {
        account->peak_number = ledger->peak_number;
        entry->cost.peak_bytes = account->held;
    }
    if (account->change <= ledger->earlier_changes)
        heap_ledger_open_change(ledger, site);
    struct heap_change *change =
        &g_array_index(profile->timeline.changes, struct heap_change, account->change - 1);
    heap_ledger_save_high(ledger, account, change);
    account->held += bytes;
    ledger->held += bytes;
    if (entry->is_pool)
        ledger->pool_bytes += bytes;
    if (ledger->held > ledger->slice->highest_bytes) {
        ledger->slice->highest_bytes = ledger->held;
        ledger->high_number++;
        if (ledger->held > profile->totals.peak_bytes) {
            profile->totals.peak_bytes = ledger->held;
            profile->peak_time = ledger->now;
            ledger->peak_number++;
        }
    }
    if (G_UNLIKELY(profile->processes))
        heap_ledger_hold_in_process(ledger, entry->owner, bytes);
    change->live_change += bytes;
    return change;
}

#endif
