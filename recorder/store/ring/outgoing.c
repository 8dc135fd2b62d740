#include "recorder/store/ring/outgoing.h"

#include <string.h>

#include "recorder/os/list.h"

static struct queue {
    LIST(struct placed_block) blocks;
    uint32_t offered;
} queue;

void outgoing_start(void)
{
    queue = (struct queue){0};
}

void outgoing_release(void)
{
    LIST_FREE(queue.blocks);
}

bool outgoing_add(struct placed_block block)
{
    if (!kept_area_size())
        return true;
    if (queue.offered > queue.blocks.count / 2) {
        queue.blocks.count -= queue.offered;
        memmove(queue.blocks.items, queue.blocks.items + queue.offered, queue.blocks.count * sizeof block);
        queue.offered = 0;
    }
    if (!LIST_RESERVE(queue.blocks, 1))
        return false;
    queue.blocks.items[queue.blocks.count++] = block;
    return true;
}

int outgoing_offer_before(uint64_t position, kept_area_source *read)
{
    int error = 0;
    while (!error && queue.offered < queue.blocks.count &&
           queue.blocks.items[queue.offered].position < position)
        error = kept_area_consider(queue.blocks.items[queue.offered++], read);
    return error;
}
