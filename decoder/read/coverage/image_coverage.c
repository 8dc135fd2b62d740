#include "decoder/read/coverage/image_coverage.h"

#include "decoder/base/compare.h"

static int compare_pieces(gconstpointer a, gconstpointer b)
{
    uint64_t first = ((const struct layout_piece *)a)->offset,
             second = ((const struct layout_piece *)b)->offset;
    return COMPARE(first, second);
}

GBytes *image_layout_join(struct image_layout *layout)
{
    GByteArray *joined = g_byte_array_new();
    g_array_sort(layout->pieces, compare_pieces);
    for (guint i = 0; i < layout->pieces->len && joined->len < layout->size; i++) {
        const struct layout_piece *piece = &g_array_index(layout->pieces, struct layout_piece, i);
        if (piece->offset == joined->len)
            g_byte_array_append(joined, g_bytes_get_data(piece->bytes, NULL), g_bytes_get_size(piece->bytes));
    }
    if (layout->is_defined && joined->len == layout->size)
        return g_byte_array_free_to_bytes(joined);
    g_byte_array_unref(joined);
    return NULL;
}
