/* Has the process dlopen the library, which is never unloaded. One that cannot reach the file, as in a
 * container, is given a copy in memory. */
#ifndef DECODER_ATTACH_LIBRARY_LOAD_H
#define DECODER_ATTACH_LIBRARY_LOAD_H

#include "decoder/attach/target.h"

/* `path` is absolute. Afterwards the target has a mailbox. */
bool library_load(struct target *target, const char *path, struct error *error);

#endif
