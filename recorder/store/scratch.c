#include "recorder/store/scratch.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/store/file/output.h"

enum { CLEARED_BY_HAND = 64 << 10 /* more goes back to the system instead */ };

void *scratch_make(struct scratch *scratch, size_t size)
{
    scratch->size = size;
    scratch->memory = memory_allocate(size);
    if (!scratch->memory)
        output_fail(-ENOMEM);
    return scratch->memory;
}

void scratch_clear(struct scratch *scratch)
{
    if (scratch->memory && (scratch->size <= CLEARED_BY_HAND ||
                            os_call(SYS_madvise, scratch->memory, scratch->size, MADV_DONTNEED) != 0))
        memset(scratch->memory, 0, scratch->size);
}

void scratch_free(const struct scratch *scratch)
{
    memory_free(scratch->memory, scratch->size);
}
