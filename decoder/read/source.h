/* What a reader of one format gives to the common reader. */
#ifndef DECODER_READ_SOURCE_H
#define DECODER_READ_SOURCE_H

#include "decoder/read/inspector.h"
#include "decoder/read/merge.h"

enum { SOURCE_HEAD_SIZE = 64 };

/* The first member of a format's own structure. */
struct source {
    const struct source_format *format;
    struct recording *recording;
    const char *path;
    /* `open` sets these four. All of a source's times count from its own start; recording_open shifts them,
     * in its processes and marks too. */
    uint64_t start_wall_ns; /* 0 if unknown */
    uint64_t duration_ns;
    bool has_times;
    uint64_t total_bytes; /* for progress */
    uint64_t done_bytes;  /* lanes and `inspect` add to it */
    /* The rest is recording_open's. */
    uint64_t time_offset;
    uint32_t first_process, process_count, first_mark, mark_count;
};

struct source_format {
    const char *name;
    size_t size; /* of the format's structure, which is allocated zeroed and freed for it */
    /* `head` is the start of a regular file: SOURCE_HEAD_SIZE bytes, or all of a shorter one. */
    bool (*recognises)(const uint8_t *head, size_t size);
    /* Adds to the recording its contents, marks, and those processes and threads that `options` selects. */
    bool (*open)(struct source *source, const struct recording_options *options, struct error *error);
    /* Once for each pass over the events. A process's last event is its EVENT_PROCESS_END. */
    void (*add_lanes)(struct source *source, struct merge *merge);
    /* See recording_collect. NULL if the format has only events. */
    void (*collect)(struct source *source, enum kind_row kind, void *collection);
    void (*inspect)(struct source *source, struct inspector *inspector);
    void (*close)(struct source *source); /* also after `open` has failed */
};

#endif
