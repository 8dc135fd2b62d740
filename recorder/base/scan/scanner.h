/* Reads a process that stands still, and gives the sections of format/leak_records.h. The library runs it on
 * itself at exit, and the command on a process that is running or on a copy of one.
 *
 * It reads by system call, so no page can fault, and only pages that have been written, so none becomes
 * resident. It allocates nothing. In order: open, list the mappings, aim, then the rest. */
#ifndef RECORDER_BASE_SCAN_SCANNER_H
#define RECORDER_BASE_SCAN_SCANNER_H

#include <limits.h>

#include "recorder/format/leak_records.h"
#include "recorder/format/scan_anchor.h"

enum {
    SCAN_MAX_MAPPINGS = 1 << 16,
    SCAN_MAX_HOLES = 1 << 16,
    SCAN_READ_WORDS = (128 << 10) / 8,
    SCAN_PAGEMAP_ENTRIES = 4096,
    SCAN_OUTPUT_SIZE = 8 << 10,
    SCAN_MAX_CONTEXTS = 1024,
    SCAN_FILTER_WORDS = 1024
};

struct scan_thread {
    uint64_t tid;
    uint64_t stack_pointer; /* the lowest address that is in use */
    uint64_t thread_pointer;
    const uint64_t *registers;
    size_t register_count;
};

struct scan_range {
    uint64_t start, end;
};

struct scan_mapping {
    struct scan_range range;
    bool is_shared, is_main_stack;
    bool escapes_fork; /* a forked copy shares it, or lacks it */
};

struct scan_hole {
    struct scan_range range;
    bool is_root; /* it is read, but pointers into it are of no use */
};

/* The caller zeroes it, and sets the first four. It is megabytes long, of which little is touched. */
struct scanner {
    long (*system_call)(long a, long b, long c, long d, long e, long f, long number); /* minus errno */
    bool (*store)(void *context, enum scan_section section, const void *bytes, size_t size);
    void *context;
    uint64_t page_size;

    enum scan_refusal refusal; /* the first; every function does nothing after it */
    int error;
    uint32_t flags; /* enum scan_flag */
    struct scan_anchor anchor;

    int pid;
    long directory, memory, pagemap; /* descriptors, or negative */
    bool avoids_mincore;
    const struct scan_thread *threads;
    size_t thread_count, mapping_count, hole_count, target_count;
    size_t context_count; /* may exceed what is kept */
    struct scan_range last_target;
    uint64_t last_pointer, last_block;
    struct live_tables live_tables;
    size_t output_sizes[SCAN_SECTION_COUNT];

    uint8_t outputs[SCAN_SECTION_COUNT][SCAN_OUTPUT_SIZE];
    uint64_t contexts[SCAN_MAX_CONTEXTS]; /* stack pointers that swapcontext has saved */
    uint64_t filter[SCAN_FILTER_WORDS];
    uint64_t pages[SCAN_PAGEMAP_ENTRIES];
    uint64_t words[SCAN_READ_WORDS];
    struct scan_mapping mappings[SCAN_MAX_MAPPINGS];
    struct scan_range targets[SCAN_MAX_MAPPINGS + SCAN_MAX_HOLES];
    struct scan_hole holes[SCAN_MAX_HOLES];
};

/* `directory` is the one in /proc, and `pid` serves where the file `mem` there is forbidden. After
 * scanner_close, the same scan may go on in a copy of the process. Close it whether or not this succeeds. */
void scanner_open(struct scanner *scanner, const char *directory, int pid, uint64_t anchor);
void scanner_close(struct scanner *scanner);

/* Finds the mappings that can hold a pointer. This takes about as long as a fork, but the process may run. */
void scanner_list_mappings(struct scanner *scanner);

/* Finds where the heap may lie. `threads` must last. */
void scanner_aim(struct scanner *scanner, const struct scan_thread *threads, size_t count);

/* Of the mappings that are listed. */
enum scan_choice { SCAN_ALL, SCAN_WHAT_ESCAPES_FORK, SCAN_WHAT_FORK_COPIES };
void scanner_read_pointers(struct scanner *scanner, enum scan_choice choice);

/* Writes the threads, the modules, the allocator's areas and a ring's blocks, and stores what is left. */
void scanner_finish(struct scanner *scanner);

/* How far each of the image's buffers is written. They are shared, so ask the process itself. */
typedef void scan_position_visitor(void *context, uint32_t buffer, uint64_t sequence, uint32_t bytes);
void scanner_visit_positions(struct scanner *scanner, scan_position_visitor *visit, void *context);

#endif
