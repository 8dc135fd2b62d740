#include "recorder/base/packed_values.h"

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/base/varint.h"

static size_t varint_size(uint64_t value)
{
    return (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
}

size_t packed_values_size(const uint64_t *values, size_t count)
{
    size_t size = 0;
    for (size_t i = 0, expected = 0; i < count; i++) {
        if (values[i]) {
            size += varint_size(i - expected) + varint_size(values[i]);
            expected = i + 1;
        }
    }
    return size;
}

uint8_t *packed_values_put(uint8_t *next, const uint64_t *values, size_t count)
{
    for (size_t i = 0, expected = 0; i < count; i++) {
        if (values[i]) {
            next = put_varint(put_varint(next, i - expected), values[i]);
            expected = i + 1;
        }
    }
    return next;
}

bool packed_values_add(uint64_t *values, size_t count, const uint8_t *runs, size_t size)
{
    const uint8_t *end = runs + size;
    for (size_t index = 0; runs < end;) {
        uint64_t skipped, value;
        if (!(runs = get_varint(get_varint(runs, end, &skipped), end, &value)) || skipped >= count - index)
            return false;
        index += skipped;
        values[index++] += value;
    }
    return true;
}

void packed_region_fill(struct packed_region_header *body, size_t size, const struct region_header *region,
                        const uint64_t *values, size_t count)
{
    memcpy(&body->region, region, sizeof body->region);
    body->value_count = count;
    packed_values_put((uint8_t *)(body + 1), values, count);
    body->region.contents = guarded_pack(
        UINT64_C(1) << 32 | checksum_bytes(CHECKSUM_SEED, &body->value_count, size - sizeof body->region));
}
