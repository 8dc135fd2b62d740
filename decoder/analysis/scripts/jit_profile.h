/* A JIT compiler's traces, and the positions where it gives up most. */
#ifndef DECODER_ANALYSIS_SCRIPTS_JIT_PROFILE_H
#define DECODER_ANALYSIS_SCRIPTS_JIT_PROFILE_H

#include "decoder/read/scripts/traces.h"

/* The attempts that were aborted at one position for one reason. */
struct jit_abort_site {
    struct trace_position position;
    const char *reason;
    struct trace_position start; /* of the last of them */
    uint64_t aborts;
    bool compiled_later; /* a trace from that start was compiled after the last of them */
};

struct jit_profile {
    const struct recording *recording;
    GArray *events; /* struct trace_event, in order of time */
    GArray *sites;  /* struct jit_abort_site, most aborts first */
    uint64_t compiled, aborted, flushes;
};

/* Needs no pass over the events. Empty where no LuaJIT ran. */
struct jit_profile *jit_profile_new(struct recording *recording);
void jit_profile_free(struct jit_profile *profile);

#endif
