/* Reads the numbers of a loaded module's tables, within bounds. A read past the end gives zeros and sets
 * `failed`, so a parser checks once, after its last field. */
#ifndef RECORDER_ELF_READER_H
#define RECORDER_ELF_READER_H

#include "recorder/elf/module.h"

struct reader {
    const uint8_t *next, *end;
    bool failed;
};

/* From `address` to the end of its segment. */
struct reader reader_at(const struct loaded_module *module, uintptr_t address);

static inline bool reader_has_more(const struct reader *reader)
{
    return reader->next < reader->end;
}

static inline uint64_t reader_fail(struct reader *reader)
{
    reader->next = reader->end;
    reader->failed = true;
    return 0;
}

/* Splits off the next `size` bytes. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
    if (reader->failed || size > (size_t)(reader->end - reader->next)) {
        reader_fail(reader);
        return (struct reader){.failed = true};
    }
    reader->next += size;
    return (struct reader){.next = reader->next - size, .end = reader->next};
}

static inline uint8_t reader_byte(struct reader *reader)
{
    return reader_has_more(reader) ? *reader->next++ : (uint8_t)reader_fail(reader);
}

/* Little-endian, of 1 to 8 bytes. */
static inline __attribute__((always_inline)) uint64_t reader_fixed(struct reader *reader, size_t size)
{
    if (size > (size_t)(reader->end - reader->next))
        return reader_fail(reader);
    uint64_t value = 0;
    __builtin_memcpy(&value, reader->next, size);
    reader->next += size;
    return value;
}

static inline uint64_t reader_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0, byte, shift = 0;
    do {
        byte = reader_byte(reader);
        value |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t reader_uleb128(struct reader *reader)
{
    return reader_leb128(reader, false);
}

static inline int64_t reader_sleb128(struct reader *reader)
{
    return (int64_t)reader_leb128(reader, true);
}

/* Splits off bytes that follow their own length. */
static inline struct reader reader_block(struct reader *reader)
{
    return reader_part(reader, reader_uleb128(reader));
}

/* In the format that a DW_EH_PE_ encoding names, with no base added. */
uint64_t reader_number(struct reader *reader, uint8_t encoding);

/* An absolute or pc-relative address; 0 stands for none. Any other base fails. */
uintptr_t reader_address(struct reader *reader, uint8_t encoding);

#endif
