/* The frames of one location, from what has been loaded. Safe from any thread. */
#ifndef DECODER_SYMBOLS_FRAME_LOOKUP_H
#define DECODER_SYMBOLS_FRAME_LOOKUP_H

#include "decoder/symbols/module_symbols.h"

/* The address of the instruction that a location means. */
static inline uint64_t location_code_address(const struct location *location)
{
    return location->address - location->is_return;
}

/* For a function that its script gave no name. The caller frees it. */
char *script_function_name(const char *file, uint32_t line);

/* `module` is NULL for a location outside any module, and `unit` for one without debug information.
 * There is one frame unless the detail is SYMBOLS_FRAMES. The caller frees the items. */
struct frames frames_resolve(const struct location *location, enum symbols_detail detail,
                             struct module_symbols *module, const struct unit *unit, struct names *names);

#endif
