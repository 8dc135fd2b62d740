/* A suppression file, whose own lines are then the names to match, and conditions of --fail-if. */
#include <stdint.h>

#include "decoder/analysis/heap/suppressions.h"
#include "decoder/analysis/limit.h"
#include "decoder/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) lines = text_split_lines(data, size);
    struct suppressions suppressions;
    struct error error;
    suppressions_init(&suppressions);
    suppressions_parse(&suppressions, lines, &error);
    for (guint index = 0; index < lines->len; index++) {
        const char *line = g_ptr_array_index(lines, index);
        suppressions_match(&suppressions, line);
        limit_parse(&(struct limit){0}, line, (const char *const[]){"bytes", "calls", "self_ns", NULL},
                    &error);
    }
    suppressions_deinit(&suppressions);
    return 0;
}
