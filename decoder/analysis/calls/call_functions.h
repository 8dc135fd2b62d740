/* Numbers the functions that a recording calls, from 0 in the order met. Locations with the same definition,
 * such as a compiler's copies of one function, get the same number. */
#ifndef DECODER_ANALYSIS_CALLS_CALL_FUNCTIONS_H
#define DECODER_ANALYSIS_CALLS_CALL_FUNCTIONS_H

#include "decoder/analysis/calls/call_profile.h"
#include "decoder/read/interned.h"
#include "decoder/symbols/symbols.h"

struct numbered_function {
    const struct frame *definition;
    uint32_t location; /* the first that was met */
    bool is_library_call;
    bool is_own; /* neither that, nor a standard library's code compiled into the program */
};

struct call_functions {
    const struct interned *interned;
    struct symbols *symbols;
    GArray *items;       /* struct numbered_function */
    GArray *by_location; /* uint32_t: the number + 1, or 0 */
    GHashTable *by_definition;
};

void call_functions_init(struct call_functions *functions, const struct interned *interned,
                         struct symbols *symbols);

/* With the numbers that a profile has. A walk may still add functions that the profile did not meet. */
void call_functions_init_like(struct call_functions *functions, const struct call_profile *profile);
void call_functions_deinit(struct call_functions *functions);

uint32_t call_functions_add(struct call_functions *functions, uint32_t location);

static inline uint32_t call_functions_number(struct call_functions *functions, uint32_t location)
{
    const GArray *known = functions->by_location;
    uint32_t stored = location < known->len ? g_array_index(known, uint32_t, location) : 0;
    return G_LIKELY(stored) ? stored - 1 : call_functions_add(functions, location);
}

static inline const struct numbered_function *call_functions_get(const struct call_functions *functions,
                                                                 uint32_t number)
{
    return &g_array_index(functions->items, struct numbered_function, number);
}

static inline const struct location *call_functions_location(const struct call_functions *functions,
                                                             uint32_t number)
{
    return interned_location(functions->interned, call_functions_get(functions, number)->location);
}

#endif
