/* The logs of LLVM's XRay, little-endian: a header, then records.
 *
 * Flight data recorder (FDR) mode has blocks of one thread each:
 *
 *   block := BufferExtents NewBuffer WallTime Pid? NewCPUId body*
 *   body  := Function CallArgument* | NewCPUId | TSCWrap | CustomEvent | TypedEvent
 *
 * A function record is 8 bytes: a clear bit, 3 bits of action, 28 of id, and 32 of ticks since the previous
 * record. Any other is 16 bytes, the first being kind * 2 + 1; an event's payload follows it unpadded.
 *
 * Basic mode has 32-byte records, each with its own time, thread and process. */
#ifndef DECODER_READ_XRAY_XRAY_RECORDS_H
#define DECODER_READ_XRAY_XRAY_RECORDS_H

#include <glib.h>

#include "decoder/base/cursor.h"

enum {
    XRAY_MODE_BASIC = 0,
    XRAY_MODE_FDR = 1,
    XRAY_BASIC_VERSION = 3, /* the newest of each */
    XRAY_FDR_VERSION = 5,
    XRAY_CONSTANT_AND_NONSTOP_TSC = 3,
    XRAY_METADATA_SIZE = 16,
    XRAY_BASIC_RECORD_SIZE = 32,
    XRAY_ID_SHIFT = 4,
};

/* The payload of the custom event that starts each thread of an exported log. It is no event of the program.
 */
#define XRAY_THREAD_START "libtrace: thread start"

struct xray_header {
    uint16_t version, mode;
    uint32_t flags;
    uint64_t frequency;
    uint64_t free[2];
};

/* Metadata kinds have their numbers in the file. */
enum xray_kind {
    XRAY_NEW_BUFFER,
    XRAY_END_OF_BUFFER,
    XRAY_NEW_CPU,
    XRAY_TSC_WRAP,
    XRAY_WALL_TIME,
    XRAY_CUSTOM_EVENT,
    XRAY_CALL_ARGUMENT,
    XRAY_BUFFER_EXTENTS,
    XRAY_TYPED_EVENT,
    XRAY_PID,
    XRAY_FUNCTION,
    XRAY_KIND_COUNT
};

enum xray_action { XRAY_ENTER, XRAY_EXIT, XRAY_TAIL_EXIT, XRAY_ENTER_WITH_ARGUMENTS, XRAY_ACTION_COUNT };

static inline uint8_t xray_metadata_byte(enum xray_kind kind)
{
    return (uint8_t)(kind << 1 | 1);
}

struct xray_record {
    enum xray_kind kind;
    enum xray_action action;
    uint32_t tid, pid;
    uint32_t small; /* a CPU, an event's type, or the microseconds of a wall time */
    uint64_t value; /* a function's id, an argument, a size, or the seconds of a wall time */
    const uint8_t *payload;
};

struct xray_parser {
    struct cursor cursor;
    const struct xray_header *header;
    uint64_t ticks; /* after the latest record */
};

/* Reads one record of either mode. After an error the cursor is still at its start. */
bool xray_parse_record(struct xray_parser *parser, struct xray_record *record);

const char *xray_kind_name(enum xray_kind kind);
void xray_describe_record(const struct xray_record *record, uint64_t ticks, GString *text);

#endif
