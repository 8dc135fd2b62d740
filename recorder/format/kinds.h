/* The kinds of event. A new kind takes a row here, a family of extended records in records.h, and a folder of
 * its name on each side: docs/architecture.md has the steps. */
#ifndef RECORDER_FORMAT_KINDS_H
#define RECORDER_FORMAT_KINDS_H

/* The bits of image_identity.recorded. */
enum recorded_kind {
    RECORDED_HEAP = 1 << 0,
    RECORDED_CALLS = 1 << 1, /* by rewriting */
    RECORDED_COVERAGE = 1 << 2,
    RECORDED_SCRIPTS = 1 << 3,
    RECORDED_MAPPINGS = 1 << 4,
    RECORDED_INSTRUMENTED_CALLS = 1 << 5,
    RECORDED_HITS = 1 << 7,
    RECORDED_LEAKS = 1 << 8,
    RECORDED_LIBCALLS = 1 << 9,
};

/* X(id, its word in LIBTRACE_RECORD and its folder, the bits that the word sets, whether `all` includes it).
 * Kinds are called in this order, and their totals follow it in a checkpoint: add at the end. */
#define KINDS(X)                                                        \
    X(HEAP, heap, RECORDED_HEAP, true)                                  \
    X(CALLS, calls, RECORDED_CALLS | RECORDED_INSTRUMENTED_CALLS, true) \
    X(COVERAGE, coverage, RECORDED_COVERAGE, true)                      \
    X(SCRIPTS, scripts, RECORDED_SCRIPTS, true)                         \
    X(MAPPINGS, mappings, RECORDED_MAPPINGS, true)                      \
    X(HITS, hits, RECORDED_HITS, false)                                 \
    X(LEAKS, leaks, RECORDED_LEAKS | RECORDED_HEAP, true)               \
    X(LIBCALLS, libcalls, RECORDED_LIBCALLS | RECORDED_CALLS | RECORDED_INSTRUMENTED_CALLS, false)

enum kind_row {
#define KIND_ID(id, ...) KIND_ROW_##id,
    KINDS(KIND_ID)
#undef KIND_ID
        KIND_ROW_COUNT
};

#endif
