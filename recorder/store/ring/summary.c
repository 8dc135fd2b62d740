#include "recorder/store/ring/summary.h"

#include "recorder/format/kinds.h"
#include "recorder/state/observers.h"

const struct summary *summaries[KIND_ROW_COUNT + 1];

bool summaries_start(uint64_t limit)
{
    size_t count = 0;
    bool has_memory = true;
    const struct observer *observer;
    FOR_EACH_OBSERVER(observer)
    {
        if (observer->summary) {
            has_memory &= observer->summary->start(limit);
            summaries[count++] = observer->summary;
        }
    }
    summaries[limit && has_memory ? count : 0] = NULL;
    return has_memory;
}

void summaries_end_thread(struct buffer *buffer, uint64_t ticks)
{
    FOR_EACH_SUMMARY(summary)
    if ((*summary)->end_thread)
        (*summary)->end_thread(buffer, ticks);
}

size_t summaries_entry_count(void)
{
    size_t count = 0;
    FOR_EACH_SUMMARY(summary)
    count += (*summary)->entry_count();
    return count;
}
