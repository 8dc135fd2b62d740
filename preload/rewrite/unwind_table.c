/* Reads .eh_frame_hdr, .eh_frame and .gcc_except_table, as far as they say where code is. */
#include "preload/rewrite/analysis.h"

enum {
    ENCODING_OMITTED = 0xff,
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    ENCODING_RELATIVE = 0x10,
    ENCODING_INDEX = 0x3b, /* 32 bits from the index's start: what every linker writes */
    RULE_NOP = 0x00,
    RULE_ADVANCE_LAST = 0x04,
    RULE_UNDEFINED = 0x07,
    RULE_REMEMBER = 0x0a,
    RULE_OPERATION = 0xc0,
    RULE_ADVANCE = 0x40,
    RETURN_COLUMN = 16
};

/* A read past the end gives zeros and sets `failed`. */
struct reader {
    const uint8_t *next, *end;
    bool failed;
};

struct unwind_entry {
    uintptr_t start, size;
    uintptr_t exception_table;
    const uint8_t *end;
    uint8_t address_encoding, table_encoding;
    bool has_augmentation, is_unusual, starts_in_frame, is_outermost;
};

struct unwind_index {
    const uint8_t *base, *rows;
    size_t count;
};

static struct reader reader_at(const struct loaded_module *module, uintptr_t address)
{
    const Elf64_Phdr *segment = module_segment_of(module, address, 1);
    if (!segment)
        return (struct reader){.failed = true};
    return (struct reader){.next = (const uint8_t *)address,
                           .end = (const uint8_t *)(module->bias + segment->p_vaddr + segment->p_memsz)};
}

/* Splits off the next `size` bytes. */
static struct reader read_part(struct reader *reader, uint64_t size)
{
    reader->failed |= size > (size_t)(reader->end - reader->next);
    if (reader->failed)
        return (struct reader){.failed = true};
    reader->next += size;
    return (struct reader){.next = reader->next - size, .end = reader->next};
}

static uint64_t read_fixed(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    struct reader part = read_part(reader, size);
    if (!part.failed)
        memcpy(&value, part.next, size);
    return value;
}

static uint64_t read_varint(struct reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return value;
}

static uint64_t read_number(struct reader *reader, uint8_t encoding)
{
    switch (encoding & ENCODING_FORMAT) {
    case 0x0:
    case 0x4:
    case 0xc:
        return read_fixed(reader, 8);
    case 0x1:
        return read_varint(reader);
    case 0x2:
        return read_fixed(reader, 2);
    case 0x3:
        return read_fixed(reader, 4);
    case 0xb:
        return (uint64_t)(int32_t)read_fixed(reader, 4);
    default:
        reader->failed = true;
        return 0;
    }
}

static uintptr_t read_address(struct reader *reader, uint8_t encoding)
{
    uintptr_t here = (uintptr_t)reader->next, value = read_number(reader, encoding);
    reader->failed |= (encoding & ENCODING_BASE) > ENCODING_RELATIVE;
    return value && encoding & ENCODING_RELATIVE ? here + value : value;
}

/* A rule that holds from the first byte on means that the frame is already built there. */
static void read_first_rules(struct reader rules, struct unwind_entry *entry)
{
    while (rules.next < rules.end) {
        uint8_t rule = (uint8_t)read_fixed(&rules, 1);
        if (rule == RULE_NOP || rule == RULE_REMEMBER)
            continue;
        if (rule <= RULE_ADVANCE_LAST || (rule & RULE_OPERATION) == RULE_ADVANCE)
            return;
        if (rule != RULE_UNDEFINED || read_varint(&rules) != RETURN_COLUMN) {
            entry->starts_in_frame = true;
            return;
        }
        entry->is_outermost = true;
    }
}

static bool read_augmentation(struct reader *common, const uint8_t *letters, struct unwind_entry *entry)
{
    entry->has_augmentation = *letters == 'z';
    if (!entry->has_augmentation)
        return !*letters;
    struct reader data = read_part(common, read_varint(common));
    while (*++letters) {
        if (*letters == 'R')
            entry->address_encoding = (uint8_t)read_fixed(&data, 1);
        else if (*letters == 'L')
            entry->table_encoding = (uint8_t)read_fixed(&data, 1);
        else if (*letters == 'P')
            read_number(&data, (uint8_t)read_fixed(&data, 1));
        else
            entry->is_unusual = true;
    }
    return !data.failed;
}

static bool read_common_entry(const struct loaded_module *module, uintptr_t address,
                              struct unwind_entry *entry)
{
    /* The frame address is rsp + 8, and the return address is just below it. */
    static const uint8_t entry_rules[] = {0x0c, 0x07, 0x08, 0x90, 0x01};
    struct reader whole = reader_at(module, address);
    struct reader common = read_part(&whole, read_fixed(&whole, 4));
    read_part(&common, 5); /* its id and version */
    const uint8_t *letters = common.next;
    while (read_fixed(&common, 1))
        continue;
    for (int field = 0; field < 3; field++) /* two alignments and the return column */
        read_varint(&common);
    if (common.failed || !read_augmentation(&common, letters, entry))
        return false;
    struct reader rules = read_part(&common, sizeof entry_rules);
    entry->starts_in_frame = rules.failed || memcmp(rules.next, entry_rules, sizeof entry_rules) != 0;
    if (!entry->starts_in_frame)
        read_first_rules(common, entry);
    return true;
}

static bool read_entry(const struct loaded_module *module, uintptr_t address, struct unwind_entry *entry)
{
    *entry = (struct unwind_entry){.table_encoding = ENCODING_OMITTED};
    struct reader whole = reader_at(module, address);
    struct reader reader = read_part(&whole, read_fixed(&whole, 4));
    if (!read_common_entry(module, address + 4 - read_fixed(&reader, 4), entry))
        return false;
    entry->start = read_address(&reader, entry->address_encoding);
    entry->size = read_number(&reader, entry->address_encoding);
    entry->end = reader.end;
    if (entry->has_augmentation) {
        struct reader data = read_part(&reader, read_varint(&reader));
        if (entry->table_encoding != ENCODING_OMITTED)
            entry->exception_table = read_address(&data, entry->table_encoding);
        entry->is_unusual |= data.failed;
    }
    if (reader.failed)
        return false;
    read_first_rules(reader, entry);
    const Elf64_Phdr *segment = module_segment_of(module, entry->start, entry->size);
    return entry->size > 0 && segment && (segment->p_flags & (PF_X | PF_W)) == PF_X;
}

static struct unwind_index read_index(const struct loaded_module *module)
{
    struct reader reader = reader_at(module, (uintptr_t)module->unwind_index);
    uint64_t version = read_fixed(&reader, 1);
    uint8_t frame_encoding = (uint8_t)read_fixed(&reader, 1),
            count_encoding = (uint8_t)read_fixed(&reader, 1);
    if (version != 1 || read_fixed(&reader, 1) != ENCODING_INDEX)
        return (struct unwind_index){0};
    read_number(&reader, frame_encoding);
    size_t count = (uint32_t)read_number(&reader, count_encoding);
    struct reader rows = read_part(&reader, count * 8);
    return (struct unwind_index){module->unwind_index, rows.next, rows.failed ? 0 : count};
}

/* Column 0 is the function, and 1 its entry in .eh_frame. */
static uintptr_t index_address(const struct unwind_index *index, size_t row, size_t column)
{
    return (uintptr_t)index->base + read_int32(index->rows + row * 8 + column * 4);
}

size_t unwind_table_function_size(const struct loaded_module *module, uintptr_t start)
{
    struct unwind_index index = read_index(module);
    size_t row = 0;
    for (size_t count = index.count; count > 1; count -= count / 2)
        row += index_address(&index, row + count / 2, 0) <= start ? count / 2 : 0;
    struct unwind_entry entry;
    bool found = index.count && read_entry(module, index_address(&index, row, 1), &entry);
    return found && entry.start == start ? entry.size : 0;
}

/* The linker's stubs have entries too. They start by pushing or jumping through the offset table. */
static bool is_linkage_table(const struct unwind_entry *entry)
{
    const uint8_t *code = (const uint8_t *)entry->start;
    if (entry->size % 8 != 0)
        return false;
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += *code == 0xf2;
    return code[0] == 0xff && (code[1] == 0x25 || code[1] == 0x35);
}

static void add_function(struct program *program, uintptr_t address, const struct unwind_entry *entry)
{
    uint32_t start = program_place(program, entry->start), count = program->functions.count;
    if (count && start < program->functions.items[count - 1].end) {
        struct function *previous = &program->functions.items[count - 1];
        function_refuse(previous, REFUSAL_UNWIND_TABLE);
        if (start + entry->size > previous->end)
            previous->end = start + (uint32_t)entry->size;
        return;
    }
    LIST_ADD(program->functions, .start = start, .end = start + (uint32_t)entry->size,
             .unwind_entry = (uint32_t)(address - program->module->start),
             .unwind_entry_end = (uint32_t)((uintptr_t)entry->end - program->module->start), .owner = count,
             .next_part = NOWHERE, .entry_counter = NOWHERE,
             .refusal = entry->is_unusual ? REFUSAL_UNWIND_TABLE : REFUSAL_NONE,
             .is_split_part = entry->starts_in_frame, .is_outermost = entry->is_outermost);
}

static bool add_landing_pad(struct program *program, const struct function *function, uintptr_t address)
{
    uint32_t place = program_place(program, address);
    if (!program_function_at(program, place))
        return false;
    program->marks[place] |= MARK_LANDING;
    program_refer(program, function_number(program, function), place, REFERENCE_BRANCH);
    return true;
}

static bool read_landing_pads(struct program *program, const struct function *function,
                              const struct unwind_entry *entry)
{
    struct reader reader = reader_at(program->module, entry->exception_table);
    uint8_t encoding = (uint8_t)read_fixed(&reader, 1);
    uintptr_t pads = encoding == ENCODING_OMITTED ? entry->start : read_address(&reader, encoding);
    if (read_fixed(&reader, 1) != ENCODING_OMITTED)
        read_varint(&reader);
    encoding = (uint8_t)read_fixed(&reader, 1);
    struct reader calls = read_part(&reader, read_varint(&reader));
    while (calls.next < calls.end && !calls.failed) {
        uint64_t call = read_number(&calls, encoding);
        read_number(&calls, encoding);
        uint64_t pad = read_number(&calls, encoding);
        read_varint(&calls);
        /* clang's split functions share one table, whose length also covers the later parts' headers. */
        if (call >= entry->size)
            break;
        if (pad && !add_landing_pad(program, function, pads + pad))
            return false;
    }
    return !calls.failed;
}

void unwind_table_read(struct program *program)
{
    const struct loaded_module *module = program->module;
    struct unwind_index index = read_index(module);
    struct unwind_entry entry;
    for (size_t row = 0; row < index.count; row++) {
        uintptr_t address = index_address(&index, row, 1);
        if (read_entry(module, address, &entry) && !is_linkage_table(&entry))
            add_function(program, address, &entry);
    }
    if (!program->functions.count)
        program->refusal = REFUSAL_NO_UNWIND_TABLE;
    FOR_EACH(function, program->functions)
    {
        if (read_entry(module, module->start + function->unwind_entry, &entry) && entry.exception_table &&
            !read_landing_pads(program, function, &entry))
            function_refuse(function, REFUSAL_UNWIND_TABLE);
        /* gcc describes a cold part next. It may be reached only through a table of whole addresses. */
        if (read_entry(module, module->start + function->unwind_entry_end, &entry) && entry.starts_in_frame &&
            !entry.is_unusual && !function->is_split_part && entry.start < module->start + function->start)
            program_refer(program, function_number(program, function), program_place(program, entry.start),
                          REFERENCE_JUMP);
    }
}
