/* The directory that LIBTRACE_CACHE names. Its files hold code that will run, so only the user's own are
 * trusted. Each appears whole, by a rename, and is never changed: processes have it mapped. Results below 0
 * are failures. Block signals first. */
#ifndef PRELOAD_REWRITE_CACHE_CACHE_DIRECTORY_H
#define PRELOAD_REWRITE_CACHE_CACHE_DIRECTORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* One key may have several files, for processes in which different addresses are free. */
struct cache_name {
    uint64_t key;
    unsigned variant;
};

/* Creates it if need be. */
long cache_directory_open(void);

long cache_directory_open_file(long directory, struct cache_name name, struct stat *status);

/* The files that were used last are the last to be deleted. */
void cache_directory_note_use(long file);

/* Deletes old files to make room for `size` bytes, and has `write` fill a new one. Does nothing while another
 * process is storing a file, or if the disk is nearly full. */
void cache_directory_store(long directory, struct cache_name name, uint64_t size,
                           bool (*write)(long file, void *context), void *context);

#endif
