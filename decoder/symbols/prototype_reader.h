/* Turns a function's DWARF into a struct prototype, in which a value has storage only if that is certain.
 *
 * There are two witnesses: the parameters' locations at the entry, and the calling convention. Optimised code
 * has the first, and may have left the second: a compiler that sees every caller drops, splits and reorders
 * parameters, and drops results. Unoptimised code has only the second, as its locations hold after the
 * prologue. */
#ifndef DECODER_SYMBOLS_PROTOTYPE_READER_H
#define DECODER_SYMBOLS_PROTOTYPE_READER_H

#include "decoder/symbols/entry_location.h"
#include "decoder/symbols/names.h"

struct function_facts {
    struct function_entry entry;
    const char *symbol; /* NULL if it has none */
    bool is_global;     /* by that symbol, so it has callers that the compiler did not see */
};

/* NULL if the entry does not describe the function's type. */
struct prototype *prototype_read_definition(Dwarf_Die *function, struct function_facts facts,
                                            struct names *names);
void prototype_free(struct prototype *prototype);

#endif
