/* Where DWARF says that a parameter is at the first instruction of its function. */
#ifndef DECODER_SYMBOLS_ENTRY_LOCATION_H
#define DECODER_SYMBOLS_ENTRY_LOCATION_H

#include <elfutils/libdw.h>

#include "decoder/base/processor.h"
#include "decoder/base/prototype.h"

struct function_entry {
    const struct processor *processor;
    uint64_t address;
    uint64_t split_base; /* see split_dwarf.h */
    bool frame_base_is_cfa;
};

enum entry_knowledge {
    ENTRY_NOTHING,  /* it has no location there, or one that is computed */
    ENTRY_IN_FRAME, /* it has one place in memory, which may be filled only later */
    ENTRY_FIXED,    /* `storage` has its one place in the whole function */
    ENTRY_LISTED,   /* `storage` has its place at that very instruction */
};

enum entry_knowledge entry_location_read(const struct function_entry *entry, Dwarf_Die *parameter,
                                         uint64_t size, struct value_storage *storage);

#endif
