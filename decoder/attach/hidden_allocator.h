/* The library searches the executable's symbols for an allocator that it does not export. In a large program
 * that would be most of the pause, so the command looks first, while the process runs. */
#ifndef DECODER_ATTACH_HIDDEN_ALLOCATOR_H
#define DECODER_ATTACH_HIDDEN_ALLOCATOR_H

#include <stdbool.h>
#include <sys/types.h>

/* True only if its executable can be read, and has none of the names by which the library knows one. */
bool hidden_allocator_is_ruled_out(pid_t tid);

#endif
