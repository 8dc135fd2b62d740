/* A file of another tool's, mapped for reading. */
#ifndef DECODER_READ_MAPPED_INPUT_H
#define DECODER_READ_MAPPED_INPUT_H

#include <glib.h>

#include "decoder/base/cursor.h"
#include "decoder/base/out_of_memory.h"

/* The caller unrefs it. */
static inline GMappedFile *mapped_input_open(const char *path, struct error *error)
{
    g_autoptr(GError) failure = NULL;
    GMappedFile *file = g_mapped_file_new(path, false, &failure);
    if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOMEM))
        out_of_memory();
    if (!file)
        error_set(error, "%s", failure->message);
    return file;
}

static inline struct cursor mapped_input_cursor(GMappedFile *file, struct error *error)
{
    return cursor_over(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

#endif
