/* Built without vector registers: the call hooks come here before they have saved those. */
#include "recorder/ring/tally.h"

bool ring_tally_has_room(const struct buffer *buffer)
{
    return tally_has_room(buffer, RING_CALLS_PER_RECORD);
}

void ring_count_call(struct buffer *buffer, uint32_t function, const struct ring_call *call)
{
    if (likely(buffer->tally && totals_count(&buffer->tally->totals) < buffer->tally->totals.capacity))
        totals_add_call(&totals_entry(&buffer->tally->totals, TOTALS_FUNCTION | function)->call, call);
}
