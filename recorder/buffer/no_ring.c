#include "recorder/ring/ring.h"

__attribute__((weak)) uint64_t ring_limit;

__attribute__((weak)) void ring_start(uint64_t limit)
{
    (void)limit;
}

__attribute__((weak)) bool ring_store_block(struct buffer *buffer, const void *chunk, size_t size)
{
    return buffer && chunk && size;
}

__attribute__((weak)) void ring_end_thread(struct buffer *buffer, uint64_t ticks)
{
    (void)buffer, (void)ticks;
}

__attribute__((weak)) bool ring_has_room(void)
{
    return true;
}
