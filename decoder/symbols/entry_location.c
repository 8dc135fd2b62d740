#include "decoder/symbols/entry_location.h"

#include "decoder/symbols/die.h"

static struct value_piece constant_in(Dwarf_Block *block)
{
    struct value_piece piece = {.kind = PIECE_CONSTANT};
    if (block->length > sizeof piece.number)
        return (struct value_piece){.kind = PIECE_MISSING};
    memcpy(&piece.number, block->data, block->length);
    return piece;
}

static struct value_piece on_stack(uint64_t offset)
{
    return (struct value_piece){.kind = (int64_t)offset >= 0 ? PIECE_STACK : PIECE_MISSING, .number = offset};
}

/* Anything but a plain place or number is missing: an expression says what the function made of the value. */
static struct value_piece read_piece(const struct function_entry *entry, Dwarf_Attribute *attribute,
                                     const Dwarf_Op *operation, size_t count, bool is_listed)
{
    unsigned atom = count ? operation->atom : 0;
    Dwarf_Block block;
    if (count == 2 && operation[1].atom == DW_OP_stack_value) {
        if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
            return (struct value_piece){.kind = PIECE_CONSTANT, .number = atom - DW_OP_lit0};
        if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
            return (struct value_piece){.kind = PIECE_CONSTANT, .number = operation->number};
    }
    if (count != 1)
        return (struct value_piece){.kind = PIECE_MISSING};
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31)
        return (struct value_piece){.kind = PIECE_REGISTER, .number = atom - DW_OP_reg0};
    if (atom == DW_OP_regx)
        return (struct value_piece){.kind = PIECE_REGISTER, .number = operation->number};
    if (atom == DW_OP_fbreg && entry->frame_base_is_cfa)
        return on_stack(operation->number);
    if (atom == DW_OP_breg0 + entry->processor->stack_pointer && is_listed)
        return on_stack(operation->number - entry->processor->entry_frame_size);
    if (atom == DW_OP_implicit_value && dwarf_getlocation_implicit_value(attribute, operation, &block) == 0)
        return constant_in(&block);
    return (struct value_piece){.kind = PIECE_MISSING};
}

/* LLVM passes a bool as one bit, and describes it as a register that is masked and converted. */
static bool is_widened_bit(const Dwarf_Op *operations, size_t count, uint64_t size)
{
    if (size != 1 || count < 4 || operations->atom < DW_OP_breg0 || operations->atom > DW_OP_breg31 ||
        operations->number != 0)
        return false;
    for (size_t index = 1; index < count - 1; index++) {
        unsigned atom = operations[index].atom;
        if (atom != DW_OP_convert && atom != DW_OP_and && atom != DW_OP_constu && atom != DW_OP_lit1)
            return false;
    }
    return operations[count - 1].atom == DW_OP_stack_value;
}

static bool read_pieces(const struct function_entry *entry, Dwarf_Attribute *attribute,
                        const Dwarf_Op *operations, size_t count, bool is_listed, uint64_t size,
                        struct value_storage *storage)
{
    if (is_widened_bit(operations, count, size)) {
        *storage = (struct value_storage){1, {{PIECE_REGISTER, operations->atom - DW_OP_breg0, size}}};
        return true;
    }
    bool has_any = false;
    for (size_t first = 0, end; first < count && storage->count < STORAGE_MAX_PIECES; first = end + 1) {
        for (end = first; end < count && operations[end].atom != DW_OP_piece; end++)
            if (operations[end].atom == DW_OP_bit_piece)
                return has_any;
        struct value_piece piece = read_piece(entry, attribute, operations + first, end - first, is_listed);
        piece.size = end < count ? operations[end].number : size;
        storage->pieces[storage->count++] = piece;
        has_any |= piece.kind != PIECE_MISSING;
    }
    return has_any;
}

static enum entry_knowledge read_constant(Dwarf_Attribute *attribute, uint64_t size,
                                          struct value_storage *storage)
{
    struct value_piece piece = {.kind = PIECE_CONSTANT};
    Dwarf_Block block;
    if (dwarf_formudata(attribute, &piece.number) != 0)
        piece = dwarf_formblock(attribute, &block) == 0 ? constant_in(&block)
                                                        : (struct value_piece){.kind = PIECE_MISSING};
    piece.size = size;
    *storage = (struct value_storage){piece.kind != PIECE_MISSING, {piece}};
    return storage->count ? ENTRY_FIXED : ENTRY_NOTHING;
}

/* LLVM 19 leaves out the padding of a long double. */
static bool is_one_place(const Dwarf_Op *operations, size_t count, uint64_t size)
{
    enum { EXTENDED_FLOAT_BYTES = 10, WITH_PADDING = 16 };
    return count == 1 || (count == 2 && operations[1].atom == DW_OP_piece &&
                          operations[1].number == EXTENDED_FLOAT_BYTES && size == WITH_PADDING);
}

enum entry_knowledge entry_location_read(const struct function_entry *entry, Dwarf_Die *parameter,
                                         uint64_t size, struct value_storage *storage)
{
    Dwarf_Attribute attribute;
    *storage = (struct value_storage){0};
    if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
        return read_constant(&attribute, size, storage);
    if (!dwarf_attr(parameter, DW_AT_location, &attribute))
        return ENTRY_NOTHING;
    Dwarf_Addr base = 0, start, end;
    Dwarf_Op *operations;
    size_t count;
    /* The first that starts there counts even if it is empty: gcc follows it with what the function's first
     * statements assign, which need no instruction. */
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &operations, &count)) > 0;) {
        bool is_listed = end != UINT64_MAX;
        if (is_listed && start != entry->address &&
            (base != 0 || start + entry->split_base != entry->address))
            continue;
        if (read_pieces(entry, &attribute, operations, count, is_listed, size, storage))
            return is_listed ? ENTRY_LISTED : ENTRY_FIXED;
        *storage = (struct value_storage){0};
        return !is_listed && is_one_place(operations, count, size) && operations->atom != DW_OP_addr
                   ? ENTRY_IN_FRAME
                   : ENTRY_NOTHING;
    }
    return ENTRY_NOTHING;
}
