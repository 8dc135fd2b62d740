#include "recorder/store/file/first_image.h"

#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/os/os.h"

enum { HEAD_BYTES = 512 };

uint64_t first_image_read(long descriptor, struct image_status *status)
{
    uint8_t head[HEAD_BYTES] = {0};
    struct chunk_header chunk;
    os_call(SYS_pread64, descriptor, head, sizeof head, 0);
    for (size_t at = 0; at + sizeof chunk + sizeof *status <= sizeof head; at += CHUNK_ALIGNMENT) {
        memcpy(&chunk, head + at, sizeof chunk);
        if (chunk_header_is_intact(&chunk)) {
            memcpy(status, head + at + sizeof chunk, sizeof *status);
            return chunk.kind == CHUNK_IMAGE ? chunk.image_id : 0;
        }
    }
    return 0;
}
