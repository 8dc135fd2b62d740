#include "decoder/read/leaks/memory_scan.h"

#include "decoder/base/compare.h"
#include "decoder/base/cursor.h"
#include "decoder/read/store/block_load.h"

struct piece {
    uint64_t offset;
    struct cursor bytes;
};

struct memory_scan *memory_scan_new(void)
{
    struct memory_scan *scan = g_new0(struct memory_scan, 1);
    scan->positions = g_array_new(false, false, sizeof(struct scan_position));
    for (size_t section = 0; section < SCAN_SECTION_COUNT; section++)
        scan->sections[section] = g_string_new(NULL);
    return scan;
}

void memory_scan_free(struct memory_scan *scan)
{
    if (!scan)
        return;
    for (size_t section = 0; section < SCAN_SECTION_COUNT; section++)
        g_string_free(scan->sections[section], true);
    number_map_deinit(&scan->position_numbers);
    g_array_unref(scan->positions);
    g_free(scan->failure);
    g_free(scan);
}

void memory_scan_refuse(struct memory_scan *scan, uint64_t refusal, uint64_t error)
{
#define TEXTS(id, reason, advice) [SCAN_REFUSED_##id] = {reason, advice},
    static const struct {
        const char *reason, *advice;
    } texts[] = {{"of a reason that this version does not know", "Use a newer libtrace"},
                 SCAN_REFUSALS(TEXTS)};
#undef TEXTS
    refusal = refusal < SCAN_REFUSAL_COUNT ? refusal : 0;
    g_autofree char *cause = error ? g_strdup_printf(" (%s)", g_strerror((int)error)) : g_strdup("");
    g_free(scan->failure);
    scan->failure = g_strdup_printf("%s%s. %s", texts[refusal].reason, cause, texts[refusal].advice);
}

void memory_scan_add_position(struct memory_scan *scan, uint32_t buffer, struct scan_position position)
{
    number_map_put(&scan->position_numbers, buffer, g_array_append_val(scan->positions, position)->len);
}

uint64_t memory_scan_bytes_before(const struct memory_scan *scan, const struct block *block)
{
    uint32_t number = number_map_get(&scan->position_numbers, block->buffer);
    if (!number)
        return 0;
    struct scan_position position = g_array_index(scan->positions, struct scan_position, number - 1);
    if (block->header.sequence == position.sequence)
        return MIN(position.bytes, block->record_bytes);
    return block->header.sequence < position.sequence ? block->record_bytes : 0;
}

static bool read_piece(struct cursor *records, uint64_t *section, struct piece *piece)
{
    uint8_t tag;
    uint64_t kind;
    return cursor_read(records, &tag, 1) && tag == TAG_EXTENDED && cursor_read_varint(records, &kind) &&
           kind == LEAKS_PIECE && cursor_read_counted(records, &piece->bytes) &&
           cursor_read_varint(&piece->bytes, section) && cursor_read_varint(&piece->bytes, &piece->offset);
}

/* The blocks of one buffer begin one after another, so in that order each piece follows the last. */
static int compare_starts(const void *a, const void *b)
{
    const struct block_header *first = &((const struct block *)a)->header;
    const struct block_header *second = &((const struct block *)b)->header;
    return COMPARE(first->start.monotonic_ns, second->start.monotonic_ns);
}

bool memory_scan_load(struct memory_scan *scan, const struct run_image *image)
{
    if (scan->is_live)
        return true;
    g_autoptr(GArray) blocks = g_array_copy(image->definitions);
    g_array_sort(blocks, compare_starts);
    for (unsigned index = 0; index < blocks->len; index++) {
        struct block_load *load = block_load_begin(image->run, block_at(blocks, index), false);
        const char *fault;
        const uint8_t *bytes = block_load_finish(load, &fault);
        struct cursor records = cursor_over(bytes, bytes ? block_at(blocks, index)->record_bytes : 0, NULL);
        struct piece piece;
        for (uint64_t section; read_piece(&records, &section, &piece);)
            if (section < SCAN_SECTION_COUNT && piece.offset == scan->sections[section]->len)
                g_string_append_len(scan->sections[section], (const char *)piece.bytes.next,
                                    (gssize)cursor_left(&piece.bytes));
        block_load_end(image->run, load);
    }
    for (size_t section = 0; section < SCAN_SECTION_COUNT; section++)
        if (scan->sections[section]->len != scan->sizes[section])
            return false;
    return true;
}

void memory_scan_unload(struct memory_scan *scan)
{
    for (size_t section = 0; !scan->is_live && section < SCAN_SECTION_COUNT; section++) {
        g_string_free(scan->sections[section], true);
        scan->sections[section] = g_string_new(NULL);
    }
}
