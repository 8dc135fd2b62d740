/* A scan of a process's memory for pointers. All records are definitions.
 *
 *   LEAKS_ANCHOR   := address                       of the image's struct scan_anchor (scan_anchor.h)
 *   LEAKS_PIECE    := section offset byte*          in blocks that hold nothing else
 *   LEAKS_POSITION := buffer sequence bytes         how far that buffer was written at the scan's moment
 *   LEAKS_SCAN     := ticks refusal errno flags size(of each section)*      last, so it vouches for the rest
 *
 * The sections:
 *
 *   facts    := fact*
 *   fact     := FACT_AREA kind start size label string(name)
 *             | FACT_MODULE start size bias role string(path) string(build-id) content-hash
 *             | FACT_REGISTER tid value
 *   pointers := (zigzag(words from the previous pointer's address) zigzag(value - address))*
 *   blocks   := (zigzag(distance from the previous block) size stack resets flags)*      only under a ring
 *
 * Modules are numbered from 0 in the order of their facts. Of memory, only pointers into the heap are kept.
 */
#ifndef RECORDER_FORMAT_LEAK_RECORDS_H
#define RECORDER_FORMAT_LEAK_RECORDS_H

#include "recorder/format/records.h"

enum leak_record { LEAKS_ANCHOR = EXTENDED_LEAKS, LEAKS_PIECE, LEAKS_POSITION, LEAKS_SCAN };

enum scan_section { SECTION_FACTS, SECTION_POINTERS, SECTION_BLOCKS, SCAN_SECTION_COUNT };

enum scan_fact { FACT_AREA, FACT_MODULE, FACT_REGISTER };

/* Where areas overlap, the later kind holds. */
enum scan_area {
    SCAN_AREA_MAPPING,    /* any that was read; `name` is its file */
    SCAN_AREA_ALLOCATOR,  /* holds blocks, free space and the allocator's books */
    SCAN_AREA_PROGRAM,    /* taken with sbrk by the program itself */
    SCAN_AREA_STACK,      /* `label` is the thread's id, here and in the next two */
    SCAN_AREA_DEAD_STACK, /* below a stack pointer, or of a thread that has ended */
    SCAN_AREA_THREAD,     /* the C library's record of a thread, with the values of its keys */
    SCAN_AREA_MODULE, /* `label` is the module's number, here and in the next. It has no fact of its own. */
    SCAN_AREA_THREAD_LOCAL, /* one thread's copy of a module's variables */
    SCAN_AREA_KIND_COUNT
};

enum module_role { ROLE_ORDINARY, ROLE_RECORDER, ROLE_C_LIBRARY, ROLE_LOADER, ROLE_ALLOCATOR };

enum scan_flag {
    SCAN_USES_SLACK = 1 << 0,      /* the program asks how large its blocks really are */
    SCAN_HAS_SANITIZER = 1 << 1,   /* it is not scanned */
    SCAN_BEGAN_LATE = 1 << 2,      /* there were blocks before recording began */
    SCAN_HAS_POOLS = 1 << 3,       /* blocks may lie in static data or on a stack */
    SCAN_HAS_SCRIPT_HEAP = 1 << 4, /* likewise */
    SCAN_IS_SAMPLED = 1 << 5,
    SCAN_MET_REALLOC = 1 << 6,  /* a thread was in the middle of one */
    SCAN_LACKS_RANGES = 1 << 7, /* a table of ranges overflowed, so some dead memory counts as a root */
    SCAN_HAS_BLOCKS = 1 << 8,   /* SECTION_BLOCKS lists the live blocks */
};

enum scan_block_flag { SCAN_BLOCK_IS_POOL = 1 << 0, SCAN_BLOCK_HAS_FIRST_INTERVAL = 1 << 1 };

/* Why there is no scan. The numbers are part of the format: add at the end. */
#define SCAN_REFUSALS(X)                                                                                  \
    X(NO_PROC, "it could not read its own files in /proc", "Mount /proc there, and leave it descriptors") \
    X(NO_MEMORY, "there was no memory for the scan", "Raise its memory limit")                            \
    X(NO_TRACE, "its other threads could not be stopped with ptrace",                                     \
      "Run it without a debugger, or have it join its threads before it exits")                           \
    X(STUCK_THREAD, "one of its threads did not stop", "Have it join its threads before it exits")        \
    X(SANITIZER, "it runs under a sanitizer", "Use that one's own leak check, or build without it")       \
    X(TOO_LARGE, "it has over 65,536 mappings, or uses one of over 1 TiB", "Have it reserve less")        \
    X(UNREADABLE, "some of its memory could not be read", "Run `sudo libtrace leaks` while it runs")      \
    X(NO_ROOM, "the scan did not fit within LIBTRACE_MAX_SIZE",                                           \
      "Raise that, or run `libtrace leaks` while it runs")                                                \
    X(OTHER_VERSION, "another version of libtrace.so records it", "Use the command of that version")

enum scan_refusal {
    SCAN_DONE,
#define SCAN_REFUSAL_ID(id, ...) SCAN_REFUSED_##id,
    SCAN_REFUSALS(SCAN_REFUSAL_ID)
#undef SCAN_REFUSAL_ID
        SCAN_REFUSAL_COUNT
};

#endif
