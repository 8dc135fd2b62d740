/* Heap events, in event blocks. A block keeps numbered sites, so that an event is a site and an address.
 *
 *   event := tag slot address [stack [size]]
 *            tag: bits 5-6 enum heap_action, bits 2-4 width, bit 1 HEAP_DEFINES_SITE, bit 0 slot >> 8
 *   plain := 0x1c kind stack address size     enum heap_plain_kind; touches no slot and no history
 *   freed := tag slot [stack size]            the next free releases a block of this allocation site
 *            tag: 0x3c, or 0x5c for a block from before the ring began to sample; bits 0-1 as above
 *
 * With HEAP_DEFINES_SITE the record says what its slot means from now on. Frees have slots of their own, and
 * no size. Only a ring writes `freed`.
 *
 * Width 0: the address is one byte, N, and repeats that of the event N + 1 events ago.
 * Width 1 to 6: so many bytes hold the zigzagged distance, in units of 8, from the address of the previous
 * event with a width above 0 on the same side (allocating or freeing).
 *
 * A realloc is HEAP_REALLOC_FREE and then HEAP_REALLOC. The stack of a free is its caller alone.
 *
 *   extended EXTENDED_RESIDENT: resident bytes
 *   extended EXTENDED_SAMPLING: the interval of this process's later allocations */
#ifndef RECORDER_FORMAT_HEAP_RECORDS_H
#define RECORDER_FORMAT_HEAP_RECORDS_H

#include "recorder/format/records.h"

enum heap_action { HEAP_ALLOCATE, HEAP_FREE, HEAP_REALLOC, HEAP_REALLOC_FREE };

enum heap_tag {
    HEAP_ACTION_SHIFT = 5,
    HEAP_WIDTH_SHIFT = 2,
    HEAP_WIDTH_MAX = 6,
    HEAP_DEFINES_SITE = 2,
    TAG_HEAP_PLAIN = 0x1c,
    TAG_FREED_BLOCK = 0x3c,
    TAG_FREED_FIRST_BLOCK = 0x5c,
};

/* An enum heap_action, alone or with HEAP_PLAIN_POOL, or one of the others. */
enum heap_plain_kind {
    HEAP_PLAIN_POOL = 4,
    HEAP_PLAIN_MAP = 8,
    HEAP_PLAIN_UNMAP = 9,
};

enum { EXTENDED_RESIDENT = EXTENDED_HEAP, EXTENDED_SAMPLING };

enum { HEAP_SLOT_LIMIT = 512, HEAP_HISTORY = 256, HEAP_ADDRESS_UNIT = 8 };

#endif
