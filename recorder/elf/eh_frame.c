#include "recorder/elf/eh_frame.h"

#include <dwarf.h>

enum {
    INDEX_VERSION = 1,
    /* What every linker writes: a row is two 32-bit distances from the index's start. */
    INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    INDEX_ROW_SIZE = 8
};

/* What a CIE says of the layout of its FDEs. */
struct augmentation {
    bool has_data;
    uint8_t exception_table_encoding;
};

struct eh_frame_index eh_frame_index_of(const struct loaded_module *module)
{
    uintptr_t base = (uintptr_t)module->unwind_index;
    struct reader reader = reader_at(module, base);
    uint8_t version = reader_byte(&reader), section_encoding = reader_byte(&reader),
            count_encoding = reader_byte(&reader);
    if (version != INDEX_VERSION || reader_byte(&reader) != INDEX_ENCODING)
        return (struct eh_frame_index){0};
    reader_number(&reader, section_encoding);
    size_t count = (uint32_t)reader_number(&reader, count_encoding);
    struct reader rows = reader_part(&reader, count * INDEX_ROW_SIZE);
    return (struct eh_frame_index){base, rows.next, rows.failed ? 0 : count};
}

static uintptr_t index_cell(const struct eh_frame_index *index, size_t row, size_t column)
{
    int32_t distance;
    __builtin_memcpy(&distance, index->rows + row * INDEX_ROW_SIZE + column * sizeof distance,
                     sizeof distance);
    return index->base + (uintptr_t)(intptr_t)distance;
}

uintptr_t eh_frame_index_function(const struct eh_frame_index *index, size_t row)
{
    return index_cell(index, row, 0);
}

uintptr_t eh_frame_index_fde(const struct eh_frame_index *index, size_t row)
{
    return index_cell(index, row, 1);
}

size_t eh_frame_index_search(const struct eh_frame_index *index, uintptr_t address)
{
    if (!index->count || address < eh_frame_index_function(index, 0))
        return 0;
    size_t row = 0;
    for (size_t count = index->count, half; (half = count / 2) > 0; count -= half)
        row += eh_frame_index_function(index, row + half) <= address ? half : 0;
    return row + 1;
}

/* The bytes of a CIE or FDE that follow its length. */
static struct reader open_entry(const struct loaded_module *module, uintptr_t address)
{
    struct reader reader = reader_at(module, address);
    uint64_t length = reader_fixed(&reader, 4);
    return reader_part(&reader, length == UINT32_MAX ? reader_fixed(&reader, 8) : length);
}

static bool read_augmentation(struct reader *cie, const uint8_t *letters, struct fde *fde,
                              struct augmentation *augmentation)
{
    augmentation->has_data = *letters == 'z';
    if (!augmentation->has_data)
        return !*letters;
    struct reader data = reader_block(cie);
    while (*++letters) {
        if (*letters == 'R')
            fde->address_encoding = reader_byte(&data);
        else if (*letters == 'L')
            augmentation->exception_table_encoding = reader_byte(&data);
        else if (*letters == 'P')
            reader_number(&data, reader_byte(&data));
        else if (*letters == 'S')
            fde->is_signal_frame = true;
        else
            fde->has_unknown_data = true;
    }
    return !data.failed;
}

static bool read_cie(struct reader cie, struct fde *fde, struct augmentation *augmentation)
{
    uint64_t id = reader_fixed(&cie, 4);
    uint8_t version = reader_byte(&cie);
    const uint8_t *letters = cie.next;
    while (reader_byte(&cie))
        continue;
    if (version == 4)
        reader_part(&cie, 2); /* the sizes of an address and of a segment selector */
    fde->code_factor = reader_uleb128(&cie);
    fde->data_factor = reader_sleb128(&cie);
    fde->return_column = version == 1 ? reader_byte(&cie) : reader_uleb128(&cie);
    if (id != 0 || cie.failed || !read_augmentation(&cie, letters, fde, augmentation))
        return false;
    fde->common_instructions = cie;
    return true;
}

bool eh_frame_read_fde(const struct loaded_module *module, uintptr_t address, struct fde *fde)
{
    struct augmentation augmentation = {.exception_table_encoding = DW_EH_PE_omit};
    struct reader reader = open_entry(module, address);
    uintptr_t here = (uintptr_t)reader.next, distance = reader_fixed(&reader, 4);
    *fde = (struct fde){0};
    if (!distance || !read_cie(open_entry(module, here - distance), fde, &augmentation))
        return false;
    fde->start = reader_address(&reader, fde->address_encoding);
    fde->size = reader_number(&reader, fde->address_encoding);
    if (augmentation.has_data) {
        struct reader data = reader_block(&reader);
        if (augmentation.exception_table_encoding != DW_EH_PE_omit)
            fde->exception_table = reader_address(&data, augmentation.exception_table_encoding);
        fde->has_unknown_data |= data.failed;
    }
    fde->instructions = reader;
    return !reader.failed;
}

bool eh_frame_find_fde(const struct loaded_module *module, uintptr_t address, struct fde *fde)
{
    struct eh_frame_index index = eh_frame_index_of(module);
    size_t count = eh_frame_index_search(&index, address);
    return count && eh_frame_read_fde(module, eh_frame_index_fde(&index, count - 1), fde) &&
           address - fde->start < fde->size;
}
