#include "decoder/read/scripts/script_counts.h"

#include "decoder/read/reader.h"
#include "decoder/read/scripts/script_collection.h"

static void free_function(void *element)
{
    struct script_function_counts *function = element;
    g_array_unref(function->lines);
    g_free(function);
}

GPtrArray *script_counts_read(struct recording *recording)
{
    struct script_collection collection = {
        .functions = g_ptr_array_new_with_free_func(free_function),
        .by_position = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    recording_collect(recording, KIND_ROW_SCRIPTS, &collection);
    g_hash_table_unref(collection.by_position);
    return collection.functions;
}
