/* How often each block of rewritten code ran: summed over threads, processes, loads of a module and
 * recordings, with `control` applied. Addresses are as the module's ELF file numbers them. */
#ifndef DECODER_READ_COUNTS_H
#define DECODER_READ_COUNTS_H

#include "decoder/read/recording.h"

/* Instructions that run together. A call always ends its block. Padding is in no block. */
struct counted_block {
    uint64_t address;
    uint64_t count;
    uint64_t function; /* the entry of the function that it belongs to, also in a split cold part */
    uint32_t size;
    bool ends_in_call; /* or in a tail call; the instruction covers address + size - 1 */
};

/* One range of the unwind table: a function, or a part split from one. */
struct counted_function {
    uint64_t address;
    uint64_t entries; /* 0 for a split part */
    uint32_t size;
    bool is_split_part;
    const char *not_measured; /* the reason, or NULL; it then has no blocks */
};

struct module_counts {
    const struct module *module;
    const char *not_measured; /* the reason why all of it was left alone, or NULL */
    uint64_t section_count;   /* of its ELF file when it ran; 0 if unknown */
    GArray *blocks;           /* struct counted_block, by address, never overlapping */
    GArray *functions;        /* struct counted_function, by address */
};

struct counts {
    GPtrArray *modules;         /* struct module_counts * */
    bool are_lower_bounds;      /* threads had to share counters; `problems` says so */
    GPtrArray *unmatched_globs; /* const char *: those of LIBTRACE_MODULES that matched in no process */
    GPtrArray *skipped; /* const char *: the paths of the system libraries that the default left out */
    uint64_t cpu_us;    /* in user mode, of the processes that ended in order */
};

/* Needs no streaming. Damage goes to the recording's problems. */
void counts_read(struct counts *counts, struct recording *recording);
void counts_deinit(struct counts *counts);

/* Only finds the damage. */
void counts_verify(struct recording *recording);

#endif
