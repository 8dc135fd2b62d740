/* The jitdump format of Linux perf, in which JIT compilers describe their code.
 *
 *   file  := jitdump_header record*
 *   load  := jitdump_record jitdump_load name 0 code
 *   move  := jitdump_record jitdump_move
 *   debug := jitdump_record jitdump_debug (jitdump_position file 0)*    before the load that it describes
 *
 * A recording keeps these three kinds of record, and leaves the code out of a load. */
#ifndef RECORDER_FORMAT_JITDUMP_H
#define RECORDER_FORMAT_JITDUMP_H

#include <stdint.h>

#define JITDUMP_MAGIC UINT32_C(0x4a695444)

/* By pid. A perf map has lines of "address size name", in hexadecimal, and is in /tmp. */
#define JITDUMP_NAME "jit-%u.dump"
#define PERF_MAP_NAME "perf-%u.map"

enum {
    JITDUMP_COUNTS_TICKS = 1 << 0 /* a header flag: times are not on CLOCK_MONOTONIC */
};

struct jitdump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

enum jitdump_kind { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_DEBUG };

struct jitdump_record {
    uint32_t kind;
    uint32_t size; /* with this header */
    uint64_t time;
};

struct jitdump_load {
    uint32_t pid, tid;
    uint64_t virtual_address, address, size, index;
};

struct jitdump_move {
    uint32_t pid, tid;
    uint64_t virtual_address, old_address, address, size, index;
};

struct jitdump_debug {
    uint64_t address, count;
};

struct jitdump_position {
    uint64_t address;
    uint32_t line, discriminator;
};

#endif
