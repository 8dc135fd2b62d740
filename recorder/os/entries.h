/* Lists an open directory into the caller's memory, as opendir would allocate from the target's heap. */
#ifndef RECORDER_OS_ENTRIES_H
#define RECORDER_OS_ENTRIES_H

#include <dirent.h>

#include "recorder/os/os.h"

struct entries {
    long directory;
    void *buffer; /* aligned to 8 bytes */
    size_t capacity;
    long size; /* after the last name: 0, or minus an errno */
    long offset;
};

#define ENTRIES_IN(directory, array) ((struct entries){directory, array, sizeof(array), 0, 0})

/* The next name from the directory's position on, or NULL. */
static inline const char *entries_next(struct entries *entries)
{
    if (entries->offset >= entries->size) {
        entries->offset = 0;
        entries->size = os_call(SYS_getdents64, entries->directory, entries->buffer, entries->capacity);
        if (entries->size <= 0)
            return NULL;
    }
    const struct dirent64 *entry = (const void *)((const char *)entries->buffer + entries->offset);
    entries->offset += entry->d_reclen;
    return entry->d_name;
}

#endif
