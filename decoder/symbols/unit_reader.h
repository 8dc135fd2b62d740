/* Turns one compile unit's DWARF into a struct unit. */
#ifndef DECODER_SYMBOLS_UNIT_READER_H
#define DECODER_SYMBOLS_UNIT_READER_H

#include <elfutils/libdw.h>

#include "decoder/symbols/names.h"
#include "decoder/symbols/unit.h"

/* `root` has the line table. `split_root`, unless NULL, has the functions: see split_dwarf.h.
 * Function names in the result may point into the sections of `root`, never into those of `split_root`. */
struct unit *unit_read(Dwarf_Die *root, Dwarf_Die *split_root, struct names *names);

/* The same for the code that the linker dropped. It has no addresses, so no scope can be found by one. */
struct unit *unit_read_dropped(Dwarf_Die *root, Dwarf_Die *split_root, struct names *names);

/* Linkers leave the debug information of code that they dropped, and put it at 0 or at the very top. */
static inline bool address_is_dropped(uint64_t address)
{
    return address <= 1 || address >> 62 != 0;
}

/* Moves dropped code in a .debug_line section from 0 to the top. A long function would otherwise reach the
 * addresses of real code, and libdw sorts the rows of both together. */
void line_section_move_dropped(uint8_t *bytes, size_t size);

/* Whether that has moved anything in these bytes. */
bool line_section_has_dropped(const uint8_t *bytes, size_t size);

#endif
