/* Reads a running process's title and memory map from its directory in /proc, without stopping it. */
#ifndef DECODER_READ_MEMORY_PROCESS_MEMORY_H
#define DECODER_READ_MEMORY_PROCESS_MEMORY_H

#include "decoder/read/memory/memory_map.h"

/* As `ps` shows it; NULL if there is none. The caller frees it. */
char *process_memory_title(int directory);

/* A proportional map: a page that n processes share counts as 1/n. NULL if the process has ended. Single
 * pages and the bounds of static data are read only `in_detail`. */
struct memory_map *process_memory_map(int directory, bool in_detail);

/* Opens the file that a mapping names, if it is still that one. -1 if it is not. */
int process_memory_open_file(int directory, const char *name, uint64_t inode);

#endif
