/* A loaded module's unwind table: the sorted index in .eh_frame_hdr, and the entries of .eh_frame that it
 * leads to. Nothing here reads outside the module's segments, takes a lock or allocates. */
#ifndef RECORDER_ELF_EH_FRAME_H
#define RECORDER_ELF_EH_FRAME_H

#include "recorder/elf/reader.h"

struct eh_frame_index {
    uintptr_t base;
    const uint8_t *rows;
    size_t count;
};

/* A frame description entry (FDE), with what its common entry (CIE) says. */
struct fde {
    uintptr_t start, size;     /* of the function */
    uintptr_t exception_table; /* its LSDA, or 0 */
    struct reader common_instructions, instructions;
    uint64_t code_factor, return_column;
    int64_t data_factor;
    uint8_t address_encoding;
    bool is_signal_frame;
    bool has_unknown_data; /* in its augmentation; the instructions can be run all the same */
};

/* Empty if the module has none that can be searched. */
struct eh_frame_index eh_frame_index_of(const struct loaded_module *module);

/* How many functions start at or before `address`. Only the last of them can hold it. */
size_t eh_frame_index_search(const struct eh_frame_index *index, uintptr_t address);

uintptr_t eh_frame_index_function(const struct eh_frame_index *index, size_t row);
uintptr_t eh_frame_index_fde(const struct eh_frame_index *index, size_t row);

/* False if there is no well-formed FDE at `address`. The next entry starts at fde->instructions.end. */
bool eh_frame_read_fde(const struct loaded_module *module, uintptr_t address, struct fde *fde);

/* False if no FDE covers the instruction at `address`. */
bool eh_frame_find_fde(const struct loaded_module *module, uintptr_t address, struct fde *fde);

#endif
