/* The list of a pack's files and their checksums, by which a damaged or missing one is found. */
#ifndef DECODER_SYMBOLS_PACK_CHECKSUMS_H
#define DECODER_SYMBOLS_PACK_CHECKSUMS_H

#include <glib.h>

#include "decoder/base/error.h"

/* One sentence for each fault; none if the run has no pack. */
GPtrArray *pack_checksums_check(const char *run_directory);

/* Before files are added or replaced: fails if one is damaged, else empties the list. */
bool pack_checksums_clear(const char *run_directory, struct error *error);
bool pack_checksums_write(const char *run_directory, struct error *error);

#endif
