/* How often each block of rewritten code ran: summed over threads, processes, loads of a module and
 * recordings, with `control` applied. Addresses are as the module's ELF file numbers them. */
#ifndef DECODER_READ_COVERAGE_COUNTS_H
#define DECODER_READ_COVERAGE_COUNTS_H

#include "decoder/read/coverage/module_counts.h"
#include "decoder/read/recording.h"

struct counts {
    GPtrArray *modules;         /* struct module_counts * */
    bool are_lower_bounds;      /* threads had to share counters; `problems` says so */
    bool has_hits;              /* some counts say only whether a block ran */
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
