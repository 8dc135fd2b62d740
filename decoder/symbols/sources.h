/* Where a source file's text is on this machine, and whether it is still what was built. */
#ifndef DECODER_SYMBOLS_SOURCES_H
#define DECODER_SYMBOLS_SOURCES_H

#include "decoder/symbols/search.h"

/* The caller frees each result. */
char *source_packed_path(const char *run_directory, const char *path);
char *source_find(const struct search *search, const char *path);

/* `debug` is the file whose line table names the source, or NULL for a script. */
bool source_has_changed(const struct search *search, struct elf_file *debug, const char *source);

#endif
