/* Python's collector chains every container to the next one that was made, whoever owns it. A path along that
 * list says that one cache holds another. A tracked object starts with the list's two pointers, which are
 * known here by pointing at each other, and a reference leads past them:
 *
 *     [16 bytes for a dict and weak references, in some]  next  previous  the object...
 *                                                         ^ links          ^ references */
#ifndef DECODER_ANALYSIS_LEAKS_LIST_HEADS_H
#define DECODER_ANALYSIS_LEAKS_LIST_HEADS_H

#include "decoder/analysis/leaks/block_set.h"
#include "decoder/analysis/leaks/scanned_memory.h"

/* For each block, where it has such a head. Needs the set's index. The caller frees it. */
uint8_t *list_heads_find(const struct block_set *set, const struct scanned_memory *memory);

/* Whether `value`, which leads into `block`, is a link. `heads` may be NULL, and `block` NO_BLOCK. */
bool list_heads_is_link(const uint8_t *heads, const struct block_set *set, uint32_t block, uint64_t value);

#endif
