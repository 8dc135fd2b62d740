/* The type of a parameter or result, from DWARF. What is not understood in full is VALUE_UNKNOWN. */
#ifndef DECODER_SYMBOLS_VALUE_TYPES_H
#define DECODER_SYMBOLS_VALUE_TYPES_H

#include <elfutils/libdw.h>

#include "decoder/base/prototype.h"
#include "decoder/symbols/names.h"

/* Of a parameter's entry, or of the result of a function's. It needs libdw no more. */
struct value_type value_type_read(const Dwarf_Die *owner, struct names *names);
void value_type_deinit(struct value_type *type);

#endif
