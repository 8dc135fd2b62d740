/* The types of a module's variables, from its DWARF. */
#ifndef DECODER_SYMBOLS_VARIABLE_TYPES_H
#define DECODER_SYMBOLS_VARIABLE_TYPES_H

#include "decoder/symbols/debug_info.h"

/* Reads every unit. `info` must outlast the result. */
struct variable_types *variable_types_new(const struct debug_info *info);
void variable_types_free(struct variable_types *types);

/* Appends the way to an offset in the variable that starts at `address`: ".databases[].keys". It stops at a
 * union, and at a member whose name starts with an underscore, as those inside std::map do. */
void variable_types_append_members(const struct variable_types *types, uint64_t address, bool is_thread_local,
                                   uint64_t offset, GString *name);

#endif
