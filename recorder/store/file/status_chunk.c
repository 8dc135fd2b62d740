#include "recorder/store/file/status_chunk.h"

#include "recorder/base/checksum.h"
#include "recorder/base/guarded_word.h"
#include "recorder/state/image.h"
#include "recorder/store/file/image_file.h"
#include "recorder/store/file/output.h"

int status_chunk_create(struct image_identity identity, enum control_state state)
{
    const size_t size = sizeof(struct chunk_header) + sizeof(struct image_status);
    uint64_t offset;
    long address = output_map_chunk(size, &offset);
    if (address < 0)
        return (int)address;
    struct chunk_header *chunk = (struct chunk_header *)address;
    struct image_status *status = (struct image_status *)(chunk + 1);
    identity.checksum =
        checksum_bytes(CHECKSUM_SEED, &identity.origin, sizeof identity - sizeof identity.checksum);
    status->identity = identity;
    for (guarded_word *word = &status->buffer_count; (void *)word < (void *)status->reserved; word++)
        *word = guarded_pack(0);
    status->control = guarded_pack(state);
    output_label_chunk(chunk, CHUNK_IMAGE, 0, size);
    int error = image_file_publish(offset);
    if (!error)
        image_set_status(status);
    return error;
}
