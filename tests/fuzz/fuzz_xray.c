/* The records of an XRay log. The first byte picks the mode and version, and whether the rest is put in a
 * block whose head is right. */
#include "decoder/read/xray/xray_records.h"
#include "tests/fuzz/foreign_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const enum xray_kind head_kinds[] = {XRAY_BUFFER_EXTENTS, XRAY_NEW_BUFFER, XRAY_WALL_TIME,
                                                XRAY_NEW_CPU};
    if (size-- == 0)
        return 0;
    uint8_t choice = *data++;
    struct {
        struct xray_header header;
        uint8_t records[G_N_ELEMENTS(head_kinds)][XRAY_METADATA_SIZE];
    } head = {.header = {.version = choice >> 2 & 7, .mode = choice & 1, .frequency = choice >> 5}};
    for (size_t index = 0; index < G_N_ELEMENTS(head_kinds); index++)
        head.records[index][0] = xray_metadata_byte(head_kinds[index]);
    uint64_t extents = sizeof head.records - XRAY_METADATA_SIZE + size;
    memcpy(&head.records[0][1], &extents, sizeof extents);
    foreign_input_read(&head, choice & 2 ? sizeof head : sizeof head.header, data, size);
    return 0;
}
