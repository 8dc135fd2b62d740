/* What a recording holds: blocks, bytes and events, by process and by thread. Taking it checks them all. */
#ifndef DECODER_ANALYSIS_INVENTORY_H
#define DECODER_ANALYSIS_INVENTORY_H

#include "decoder/read/recording.h"

struct holdings {
    uint64_t blocks, stored_bytes;
    uint64_t unchecked_blocks; /* counters whose process never came to give them a checksum */
    uint64_t heap_events, call_events, custom_events;
};

struct inventory {
    struct recording *recording;
    struct holdings total;
    struct holdings *processes, *threads; /* by the recording's indexes */
};

void inventory_take(struct inventory *inventory, struct recording *recording);
void inventory_deinit(struct inventory *inventory);

static inline uint64_t holdings_events(const struct holdings *holdings)
{
    return holdings->heap_events + holdings->call_events + holdings->custom_events;
}

#endif
