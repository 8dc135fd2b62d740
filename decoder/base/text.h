/* Text that came from the target or from a user's files. */
#ifndef DECODER_BASE_TEXT_H
#define DECODER_BASE_TEXT_H

#include <glib.h>

#include "decoder/base/error.h"

/* Control characters, and direction overrides, which too let a name rearrange its line. */
bool text_drives_terminal(gunichar character);

/* Valid UTF-8 that cannot drive a terminal or break a line: control characters and invalid bytes are
 * written as \xNN. The caller frees it. */
char *text_printable(const char *text);
void text_append_printable(GString *out, const void *bytes, size_t size);

/* Columns that printable text takes in a terminal. */
size_t text_width(const char *printable);
size_t text_character_width(const char *character);

/* Tabs as blanks, to stops 8 apart. The caller frees it. */
char *text_expand_tabs(const char *utf8);

/* A regular file's lines in UTF-8, without their ends. Takes CRLF, a byte-order mark, UTF-16, Latin-1 and a
 * missing last newline. The caller unrefs the array. */
GPtrArray *text_read_lines(const char *path, struct error *error);
GPtrArray *text_split_lines(const void *bytes, size_t size);

/* Only for a path that the user typed: a pipe that debug information names might never end. */
GPtrArray *text_read_lines_or_pipe(const char *path, struct error *error);

/* What follows the last slash of a path, within the path itself. NULL gives NULL. */
const char *text_base_name(const char *path);

/* The closest of a NULL-terminated list of words, or NULL if none is close. */
const char *text_nearest(const char *typed, const char *const *known);

#endif
