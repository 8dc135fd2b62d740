/* Reads a file that a recording or its debug information names, and that is needed in one piece. */
#ifndef DECODER_BASE_WHOLE_FILE_H
#define DECODER_BASE_WHOLE_FILE_H

#include <glib.h>
#include <sys/stat.h>

enum { WHOLE_TEXT_MAX_SIZE = 256 << 20, WHOLE_DATA_MAX_SIZE = 1 << 30 };

/* With a 0 after it, for the caller to free. NULL unless it is a regular file of at most `limit` bytes. */
static inline char *whole_file_read(const char *path, off_t limit, size_t *size)
{
    struct stat status;
    char *contents = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= limit)
        g_file_get_contents(path, &contents, size, NULL);
    return contents;
}

#endif
