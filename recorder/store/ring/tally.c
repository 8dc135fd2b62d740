#include "recorder/store/ring/tally.h"

#include <errno.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/store/file/output.h"
#include "recorder/store/ring/ring.h"

/* With the last record's entries, 300 KiB for a thread. */
enum { USUAL_MOST_ENTRIES = 4096 - 8 };

void tally_restart(struct tally *tally, uint32_t carried)
{
    totals_clear(&tally->totals);
    tally->full_count = carried + USUAL_MOST_ENTRIES;
}

static struct tally *new_tally(struct tally **list)
{
    struct tally *tally = memory_allocate(sizeof *tally);
    if (tally)
        tally_restart(tally, 0);
    if (tally && list) {
        tally->next = *list;
        *list = tally;
    }
    return tally;
}

bool tally_provide(struct tally **tally, struct tally **list, uint32_t entries, uint32_t resets)
{
    uint64_t signals = os_block_signals();
    bool has_memory = false;
    if (ring_lock()) {
        if (!*tally)
            *tally = new_tally(list);
        if (*tally && (*tally)->resets != resets) {
            tally_restart(*tally, 0);
            (*tally)->resets = resets;
        }
        has_memory = *tally && totals_reserve(&(*tally)->totals, entries);
        ring_unlock();
    }
    if (!has_memory)
        output_fail(-ENOMEM);
    os_restore_signals(signals);
    return has_memory;
}
