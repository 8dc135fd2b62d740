#include "recorder/store/ring/run_totals.h"

#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/packed_values.h"
#include "recorder/base/varint.h"
#include "recorder/os/memory.h"
#include "recorder/store/file/whole_file.h"

/* An id is needed only until its file is gone, which is at once unless the deleting process is killed. */
enum { MOST_IDS = 1024, MOST_VALUES = 1 << 24 };

uint64_t *run_totals_of(struct run_totals *totals, uint64_t key, uint64_t count)
{
    FOR_EACH(total, totals->totals)
    if (total->key == key)
        return total->count == count ? total->values : NULL;
    uint64_t *values = count && count <= MOST_VALUES && LIST_RESERVE(totals->totals, 1)
                           ? memory_allocate(count * sizeof *values)
                           : NULL;
    if (values)
        LIST_ADD(totals->totals, key, count, values);
    return values;
}

static bool parse(struct run_totals *totals, const uint8_t *next, const uint8_t *end)
{
    struct ring_totals_header header;
    if ((size_t)(end - next) < sizeof header)
        return false;
    memcpy(&header, next, sizeof header);
    next += sizeof header;
    if (header.id_count > (size_t)(end - next) / sizeof(uint64_t) ||
        !LIST_RESERVE(totals->ids, header.id_count + 1))
        return false;
    totals->whole_files = header.whole_files;
    totals->partial_files = header.partial_files;
    totals->ids.count = header.id_count;
    memcpy(totals->ids.items, next, header.id_count * sizeof(uint64_t));
    for (next += header.id_count * sizeof(uint64_t); next < end;) {
        uint64_t key, count, size, *values;
        next = get_varint(get_varint(get_varint(next, end, &key), end, &count), end, &size);
        if (!next || size > (size_t)(end - next) || !(values = run_totals_of(totals, key, count)) ||
            !packed_values_add(values, count, next, size))
            return false;
        next += size;
    }
    return true;
}

void run_totals_load(struct run_totals *totals, long directory)
{
    size_t size;
    uint8_t *bytes = whole_file_read(directory, RING_TOTALS_FILE, &size);
    totals->is_unreadable = bytes ? !parse(totals, bytes, bytes + size) : size != 0;
    memory_free(bytes, size);
}

void run_totals_store(const struct run_totals *totals, long directory)
{
    struct ring_totals_header header = {.id_count =
                                            totals->ids.count < MOST_IDS ? totals->ids.count : MOST_IDS,
                                        .whole_files = totals->whole_files,
                                        .partial_files = totals->partial_files};
    size_t capacity = sizeof header + header.id_count * sizeof(uint64_t);
    FOR_EACH(total, totals->totals)
    capacity += 3 * VARINT_MAX_SIZE + packed_values_size(total->values, total->count);
    uint8_t *bytes = totals->is_unreadable || !totals->ids.count ? NULL : memory_allocate(capacity);
    if (!bytes)
        return;
    uint8_t *end = mempcpy(bytes, &header, sizeof header);
    end = mempcpy(end, totals->ids.items + totals->ids.count - header.id_count,
                  header.id_count * sizeof(uint64_t));
    FOR_EACH(total, totals->totals)
    {
        end = put_varint(put_varint(put_varint(end, total->key), total->count),
                         packed_values_size(total->values, total->count));
        end = packed_values_put(end, total->values, total->count);
    }
    leading_checksum_store(bytes, (size_t)(end - bytes));
    whole_file_write(directory, RING_TOTALS_FILE, bytes, (size_t)(end - bytes));
    memory_free(bytes, capacity);
}

void run_totals_free(struct run_totals *totals)
{
    FOR_EACH(total, totals->totals)
    memory_free(total->values, total->count * sizeof *total->values);
    LIST_FREE(totals->totals);
    LIST_FREE(totals->ids);
}
