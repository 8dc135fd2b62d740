/* Which processes and threads of a recording to analyse by themselves. Each costs another reading of its
 * process, so the largest are taken while a budget lasts. */
#ifndef DECODER_ANALYSIS_COMBINED_SCOPES_H
#define DECODER_ANALYSIS_COMBINED_SCOPES_H

#include "decoder/analysis/heap/heap_profile.h"

#define NO_THREAD UINT32_MAX

enum { SCOPES_MAX_PROCESSES = 24, SCOPES_MAX_THREADS = 16 };

/* Indexes into the recording. With neither, it is the whole run. */
struct scope_choice {
    uint32_t process, thread;
};

/* uint32_t: every process, by its peak in `by_process` if that is not NULL, and then by how much it recorded.
 * The caller unrefs the array. */
GArray *scopes_rank_processes(const struct recording *recording, const struct heap_profile *by_process);

/* struct scope_choice: processes, if there are several, and then threads of those that have several. The
 * caller unrefs the array. */
GArray *scopes_choose(const struct recording *recording, const GArray *ranked_processes, bool with_threads);

/* How much there is to read of the whole recording. */
uint64_t scopes_total_bytes(const struct recording *recording);

#endif
