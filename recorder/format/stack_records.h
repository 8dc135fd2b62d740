/* Modules, frames and stacks, in definition blocks. Each has its own ids, from 1, within one process image.
 *
 *   frame  := 0x01 id module address         a return address
 *           | 0x02 id module address         an exact address: a function's entry, an interrupted instruction
 *   stacks := 0x03 id parent count frame*    stack `id` is the first frame on top of `parent` (0: nothing),
 *                                            stack `id + 1` the second frame on top of stack `id`, and so on
 *   module := extended EXTENDED_MODULE: id path build_id content_hash
 *
 * An address is as the module's ELF file numbers it, and absolute in module 0. The id of a `stacks` record
 * is written as its zigzagged distance from the end of the block's previous one, and the parent as its
 * distance below `id`. A definition is written before anything refers to it, but perhaps to another buffer,
 * so a reader gathers them all first. Ids may have gaps, and one address may be defined under several ids.
 * Other families define frames of their own under ids from the same series. */
#ifndef RECORDER_FORMAT_STACK_RECORDS_H
#define RECORDER_FORMAT_STACK_RECORDS_H

#include <stdbool.h>

#include "recorder/format/records.h"

enum stack_tag {
    TAG_RETURN_FRAME = 0x01,
    TAG_EXACT_FRAME = 0x02,
    TAG_STACKS = 0x03,
};

enum { EXTENDED_MODULE = EXTENDED_STACK };

enum {
    STACK_RUN_MAX = 48, /* frames in one record */
    DEFINITION_ID_MAX = (1 << 30) - 1
};

#endif
