/* What every record shares. Numbers are ULEB128 ("varint"), signed ones zigzagged first; a string is its
 * length and then its bytes. A block decodes alone: all delta state starts from zero, and time from the
 * block's anchor. A record's first byte gives its family:
 *
 *   0x00-0x7f  heap_records.h in an event block, stack_records.h in a definition block
 *   0x80-0xef  call_records.h
 *   0xf0       time:     ticks since the previous time in this block
 *   0xff       extended: kind, length, that many bytes
 *
 * A reader skips an extended record of a kind that it does not know, and bytes after the fields that it
 * knows. Any other unknown byte is an error. */
#ifndef RECORDER_FORMAT_RECORDS_H
#define RECORDER_FORMAT_RECORDS_H

#include <stddef.h>
#include <stdint.h>

enum record_tag {
    TAG_HEAP_FIRST = 0x00,
    TAG_CALL_FIRST = 0x80,
    TAG_TIME = 0xf0,
    TAG_EXTENDED = 0xff,
};

/* Each family numbers its extended kinds from here, in its own header. */
enum extended_family {
    EXTENDED_PROCESS = 0,    /* process_records.h */
    EXTENDED_STACK = 24,     /* stack_records.h */
    EXTENDED_HEAP = 40,      /* heap_records.h */
    EXTENDED_CALL = 56,      /* call_records.h */
    EXTENDED_COVERAGE = 72,  /* coverage_records.h */
    EXTENDED_SCRIPT = 88,    /* script_records.h */
    EXTENDED_HITS = 104,     /* hit_records.h */
    EXTENDED_RING = 112,     /* ring_records.h */
    EXTENDED_LEAKS = 128,    /* leak_records.h */
    EXTENDED_LIBCALLS = 144, /* libcall_records.h */
};

enum { VARINT_MAX_SIZE = 10 };

#endif
