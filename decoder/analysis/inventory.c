#include "decoder/analysis/inventory.h"

#include "decoder/read/inspector.h"
#include "decoder/read/reader.h"

struct counter {
    struct inspector inspector;
    struct inventory *inventory;
};

static void add_holdings(struct holdings *sum, const struct holdings *part)
{
    sum->blocks += part->blocks;
    sum->stored_bytes += part->stored_bytes;
    sum->unchecked_blocks += part->unchecked_blocks;
    sum->heap_events += part->heap_events;
    sum->call_events += part->call_events;
    sum->custom_events += part->custom_events;
}

static void credit(struct inventory *inventory, uint32_t process, uint32_t thread,
                   const struct holdings *part)
{
    add_holdings(&inventory->total, part);
    if (process < inventory->recording->processes->len)
        add_holdings(&inventory->processes[process], part);
    if (thread < inventory->recording->threads->len)
        add_holdings(&inventory->threads[thread], part);
}

static void count_block(struct inspector *inspector, const struct stored_block *block)
{
    struct inventory *inventory = ((struct counter *)inspector)->inventory;
    credit(inventory, block->process, block->thread,
           &(struct holdings){
               .blocks = 1, .stored_bytes = block->stored_bytes, .unchecked_blocks = block->unchecked});
    recording_show_progress(inventory->recording);
}

static void count_events(struct inspector *inspector, const struct event *events, size_t count)
{
    for (const struct event *next = events, *end = events + count; next < end;) {
        const struct event *first = next;
        uint64_t kinds[EVENT_KIND_COUNT] = {0};
        for (; next < end && next->thread == first->thread; next++)
            kinds[next->kind]++;
        credit(((struct counter *)inspector)->inventory, first->process, first->thread,
               &(struct holdings){
                   .heap_events =
                       kinds[EVENT_ALLOCATION] + kinds[EVENT_FREE] + kinds[EVENT_MAP] + kinds[EVENT_UNMAP],
                   .call_events = kinds[EVENT_ENTER] + kinds[EVENT_EXIT] + kinds[EVENT_ABORT],
                   .custom_events = kinds[EVENT_CUSTOM] + kinds[EVENT_TYPED],
               });
    }
}

void inventory_take(struct inventory *inventory, struct recording *recording)
{
    *inventory = (struct inventory){
        .recording = recording,
        .processes = g_new0(struct holdings, recording->processes->len),
        .threads = g_new0(struct holdings, recording->threads->len),
    };
    struct counter counter = {{.block = count_block, .events = count_events}, inventory};
    recording_inspect(recording, &counter.inspector);
}

void inventory_deinit(struct inventory *inventory)
{
    g_free(inventory->processes);
    g_free(inventory->threads);
}
