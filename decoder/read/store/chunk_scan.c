#include "decoder/read/store/chunk_scan.h"

#include "decoder/base/cursor.h"
#include "recorder/base/chunk_check.h"

enum { SEARCH_FIRST_BYTES = 512, SEARCH_MOST_BYTES = 64 << 10 };

/* The position of the next header, or `end`. */
static uint64_t search(const struct storage *storage, uint64_t position, uint64_t end,
                       struct chunk_gaps *gaps)
{
    g_autofree uint8_t *window = g_malloc(SEARCH_MOST_BYTES);
    for (size_t wanted = SEARCH_FIRST_BYTES; position < end; wanted = MIN(8 * wanted, SEARCH_MOST_BYTES)) {
        size_t size = storage_read(storage, position, window, wanted);
        struct cursor cursor = cursor_over(window, size, NULL);
        for (struct chunk_header header;; position += CHUNK_ALIGNMENT) {
            struct cursor here = cursor;
            if (!cursor_read(&here, &header, sizeof header))
                break;
            if (chunk_header_is_intact(&header))
                return position;
            if (!gaps->first_unreadable && (header.magic || header.checksum))
                gaps->first_unreadable = position;
            cursor_skip(&cursor, CHUNK_ALIGNMENT);
        }
        if (size < wanted)
            break;
    }
    return end;
}

struct chunk_gaps chunk_scan(const struct storage *storage, uint64_t position, uint64_t end, GArray *chunks)
{
    struct chunk_gaps gaps = {.first = UINT64_MAX};
    while (position < end) {
        struct chunk chunk = {.position = position};
        storage_read(storage, position, &chunk.header, sizeof chunk - offsetof(struct chunk, header));
        if (chunk_header_is_intact(&chunk.header)) {
            g_array_append_val(chunks, chunk);
            position += chunk_padded_size(chunk.header.size);
        } else {
            gaps.first = MIN(gaps.first, position);
            position = MAX(search(storage, position, end, &gaps), position + CHUNK_ALIGNMENT);
        }
    }
    gaps.first = MIN(gaps.first, position);
    return gaps;
}
