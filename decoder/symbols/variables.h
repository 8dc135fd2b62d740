/* The variable at an address of a module's data. For a thread-local one, the address is its offset among the
 * module's thread-locals. */
#ifndef DECODER_SYMBOLS_VARIABLES_H
#define DECODER_SYMBOLS_VARIABLES_H

#include "decoder/symbols/symbols.h"

/* From the address to the variable's end, by the symbol table alone; 0 if it is in none. */
uint64_t variable_bytes_left(struct symbols *symbols, const struct module *module, uint64_t address,
                             bool is_thread_local);

/* "sessions", with DWARF "server.databases[].keys", and without a symbol "app+0x4040". Lasts until
 * symbols_close. */
const char *variable_name(struct symbols *symbols, const struct module *module, uint64_t address,
                          bool is_thread_local);

#endif
