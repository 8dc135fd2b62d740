/* How often each line and function of a script ran: summed over threads, processes and recordings, with
 * `control` applied. A line that several functions share is listed in each; their counts add up. */
#ifndef DECODER_READ_SCRIPTS_SCRIPT_COUNTS_H
#define DECODER_READ_SCRIPTS_SCRIPT_COUNTS_H

#include "decoder/read/recording.h"

struct script_line {
    uint32_t line;
    uint64_t count;
};

struct script_function_counts {
    const char *file;   /* as the runtime knows it; may be relative */
    const char *source; /* the same file by its full path */
    const char *name;   /* never NULL */
    uint32_t line;      /* where it is defined; 0 for a file's main chunk */
    uint64_t calls;
    GArray *lines; /* struct script_line: those that have code, in order */
};

/* Returns struct script_function_counts *, for the caller to unref. Strings last as long as the recording.
 * Needs no streaming. */
GPtrArray *script_counts_read(struct recording *recording);

#endif
