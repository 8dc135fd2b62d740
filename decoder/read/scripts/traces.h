/* What a tracing JIT compiler did: every attempt at a trace, and every flush. */
#ifndef DECODER_READ_SCRIPTS_TRACES_H
#define DECODER_READ_SCRIPTS_TRACES_H

#include "decoder/read/recording.h"

enum trace_ending {
    TRACE_ENDED_COMPILED,
    TRACE_ENDED_ABORTED,
    TRACE_ENDED_FLUSH /* no attempt: all earlier traces of one interpreter state were dropped */
};

/* Strings last as long as the recording, and equal ones are the same pointer. Unknown: NULL or 0. */
struct trace_position {
    const char *function, *file;
    uint32_t line;
};

struct trace_event {
    uint64_t time;
    uint32_t process;
    enum trace_ending ending;
    uint32_t number; /* used again after an abort or a flush */
    uint32_t parent; /* 0 for a root trace */
    int32_t exit;    /* of the parent; -1 where the parent ended in a call that cannot be compiled */
    struct trace_position start, abort;
    const char *abort_reason;
};

/* Returns struct trace_event in order of time, for the caller to unref. Needs no streaming. */
GArray *traces_read(struct recording *recording);

#endif
