/* Files from the servers in DEBUGINFOD_URLS. Without that variable nothing is loaded and nobody is asked. */
#ifndef DECODER_SYMBOLS_DEBUGINFOD_H
#define DECODER_SYMBOLS_DEBUGINFOD_H

#include "decoder/base/problems.h"
#include "decoder/symbols/elf_file.h"

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_BINARY };

/* The path of the file in the client's cache, or NULL. The caller frees it. */
char *debuginfod_fetch(enum debuginfod_file kind, struct span build_id, struct problems *problems);

#endif
