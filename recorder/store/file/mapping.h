/* Shared mappings of the recording. They are listed, so that a forked child can let go of its parent's. */
#ifndef RECORDER_STORE_FILE_MAPPING_H
#define RECORDER_STORE_FILE_MAPPING_H

#include <stddef.h>
#include <stdint.h>

enum mapping_use {
    MAPPING_OF_FILE,    /* still needed by a child that stays in its parent's file */
    MAPPING_OF_BUFFERS, /* unmapped one fork later */
    MAPPING_OF_REGION,  /* its user unmaps it */
};

/* Maps the pages that hold these bytes, at `fixed` if that is not NULL. Returns the address of the byte at
 * `offset`, or minus an errno. */
long mapping_add(int descriptor, uint64_t offset, size_t size, void *fixed, enum mapping_use use);

/* In a forked child, turns the inherited mappings of one use into private zeroed memory. They cannot simply
 * go: a signal handler that forked returns into whatever hook it interrupted. */
void mapping_disown(enum mapping_use use);

/* In a forked child, before it adds any. */
void mapping_mark_inherited(void);

#endif
