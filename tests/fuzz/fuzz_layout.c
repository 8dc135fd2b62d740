/* Reads the two halves of the input as layouts of one module, and adds their counts. */
#include <stdlib.h>

#include "decoder/read/coverage/layout_decode.h"
#include "decoder/read/coverage/module_counts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool decode(const uint8_t *data, size_t size, struct module_counts *counts)
{
    static const uint64_t counters[] = {1, 0, UINT64_MAX, 7, 3, 3, 0, 9, 1, 1, 2, 5};
    struct error error;
    struct cursor cursor = cursor_over(data, size, &error);
    return layout_decode(&cursor, counters, G_N_ELEMENTS(counters), counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct module_counts *sum = module_counts_new(NULL), *other = module_counts_new(NULL);
    if (size && decode(data, size / 2, sum) && decode(data + size / 2, size - size / 2, other)) {
        module_counts_add(sum, other);
        const struct counted_block *blocks = (const void *)sum->blocks->data;
        for (guint i = 1; i < sum->blocks->len; i++)
            if (blocks[i - 1].address + blocks[i - 1].size > blocks[i].address)
                abort();
    }
    module_counts_free(sum);
    module_counts_free(other);
    return 0;
}
