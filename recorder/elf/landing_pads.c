#include "recorder/elf/landing_pads.h"

#include <dwarf.h>

struct landing_pads landing_pads_of(const struct loaded_module *module, uintptr_t table, uintptr_t function,
                                    uintptr_t function_size)
{
    struct reader reader = reader_at(module, table);
    uint8_t encoding = reader_byte(&reader);
    uintptr_t base = encoding == DW_EH_PE_omit ? function : reader_address(&reader, encoding);
    if (reader_byte(&reader) != DW_EH_PE_omit)
        reader_uleb128(&reader);
    encoding = reader_byte(&reader);
    return (struct landing_pads){
        .calls = reader_block(&reader), .base = base, .function_size = function_size, .encoding = encoding};
}

bool landing_pads_next(struct landing_pads *pads)
{
    while (reader_has_more(&pads->calls)) {
        uint64_t call = reader_number(&pads->calls, pads->encoding);
        reader_number(&pads->calls, pads->encoding);
        uint64_t pad = reader_number(&pads->calls, pads->encoding);
        pads->catches = reader_uleb128(&pads->calls);
        pads->address = pads->base + pad;
        /* clang's split functions share one table, whose length also covers the later parts' headers. */
        if (call >= pads->function_size)
            break;
        if (pad)
            return true;
    }
    return false;
}
