/* A memory map: what the kernel says of a process's pages at one moment. Its extended records follow each
 * other in one thread's event blocks:
 *
 *   map   := (area pages*)* end
 *   area  := number start size kind resident-bytes swapped-bytes bss-bytes     numbered from 0
 *   pages := address string(bitmap)      bit n, from the lowest: page n from there is resident
 *   end   := area-count page-size flags
 *
 * Areas with nothing resident or swapped are left out, unless a bss follows them. Only anonymous areas have
 * pages, and not all of those. A map that lacks a record, as in a ring, counts for nothing. */
#ifndef RECORDER_FORMAT_MEMORY_MAP_RECORDS_H
#define RECORDER_FORMAT_MEMORY_MAP_RECORDS_H

#include "recorder/format/records.h"

enum { EXTENDED_MAP_AREA = EXTENDED_HEAP + 12, EXTENDED_MAP_PAGES, EXTENDED_MAP_END };

enum area_kind {
    AREA_ANONYMOUS,
    AREA_BREAK, /* what brk and sbrk give */
    AREA_STACK,
    AREA_DATA, /* a module's writable segment */
    AREA_FILE,
    AREA_SHARED,   /* shared memory, with no file on a disk */
    AREA_RECORDER, /* the recording's file, libtrace.so and its cache */
    AREA_KIND_COUNT
};

enum { MAP_HAS_OTHER_ALLOCATOR = 1 }; /* jemalloc, mimalloc or tcmalloc is loaded */

/* No map is taken of a smaller process: code, stacks and the recorder come to this much in many programs. */
enum { MAP_MIN_RESIDENT_BYTES = 24 << 20 };

#endif
