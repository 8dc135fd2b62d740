/* The input is a definition block, with its length first, and then an event block. */
#include "decoder/read/heap/heap_decode.h"
#include "decoder/read/stacks/stack_decode.h"
#include "decoder/read/store/family.h"
#include "recorder/format/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool decode_extended(struct block_decoder *block, const struct family *family)
{
    uint64_t kind;
    struct cursor fields;
    return cursor_skip(&block->cursor, 1) && cursor_read_varint(&block->cursor, &kind) &&
           cursor_read_counted(&block->cursor, &fields) &&
           family->decode_extended(block, (unsigned)kind, &fields);
}

static void decode_block(struct image *image, enum block_channel channel, struct cursor records,
                         GString *description)
{
    bool has_events = channel == CHANNEL_EVENTS;
    const struct family *family = has_events ? &heap_family : &stack_family;
    g_autofree void *state = g_malloc0(family->block_state_size);
    struct block_decoder block = {
        .image = image, .cursor = records, .channel = channel, .description = description};
    block.families[has_events ? FAMILY_HEAP : FAMILY_STACK] = state;
    for (bool intact = true; intact && cursor_left(&block.cursor);) {
        struct event events[16 + RECORD_MAX_EVENTS];
        block.next = events;
        block.limit = description ? events : events + 16;
        if (*block.cursor.next >= TAG_CALL_FIRST)
            intact = decode_extended(&block, family);
        else
            intact = has_events ? family->decode_event(&block) : family->decode_definition(&block);
        for (const struct event *event = events; event < block.next; event++)
            g_assert(MAX(event->stack, event->origin) < image->recording->interned.stacks->len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct cursor events = cursor_over(data, size, &error), definitions;
    if (!cursor_read_counted(&events, &definitions))
        return 0;
    struct recording recording = {0};
    problems_init(&recording.problems);
    interned_init(&recording.interned);
    g_autofree void *stacks = g_malloc0(stack_family.image_state_size);
    struct image image = {.recording = &recording, .path = "input", .families[FAMILY_STACK] = stacks};
    g_autoptr(GString) description = g_string_new(NULL);

    decode_block(&image, CHANNEL_DEFINITIONS, definitions, NULL);
    stack_family.defined(&image);
    decode_block(&image, CHANNEL_EVENTS, events, NULL);
    decode_block(&image, CHANNEL_DEFINITIONS, definitions, description);
    decode_block(&image, CHANNEL_EVENTS, events, description);

    stack_family.close(&image);
    interned_deinit(&recording.interned);
    problems_deinit(&recording.problems);
    return 0;
}
