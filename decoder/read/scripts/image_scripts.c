#include "decoder/read/scripts/image_scripts.h"

const struct stored_function *image_script_function(const struct image *image, uint64_t id)
{
    static const struct stored_function unknown;
    return g_hash_table_lookup(image_scripts(image)->functions, &id) ?: &unknown;
}
