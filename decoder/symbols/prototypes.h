/* The prototypes of a module's functions, each read when it is first asked for. */
#ifndef DECODER_SYMBOLS_PROTOTYPES_H
#define DECODER_SYMBOLS_PROTOTYPES_H

#include "decoder/base/prototype.h"
#include "decoder/symbols/debug_info.h"
#include "decoder/symbols/symbol_table.h"

/* Both arguments must outlast the result. */
struct prototypes *prototypes_new(struct debug_info *info, const struct symbol_table *table);
void prototypes_free(struct prototypes *prototypes);

/* Of the function that has its entry there. NULL if the DWARF does not describe it. */
const struct prototype *prototypes_at(struct prototypes *prototypes, uint64_t address);

#endif
