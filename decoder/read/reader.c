#include "decoder/read/reader.h"

#include "decoder/base/terminal.h"
#include "decoder/read/source.h"

static void restart_progress(const struct recording *recording)
{
    for (unsigned index = 0; index < recording->sources->len; index++)
        ((struct source *)g_ptr_array_index(recording->sources, index))->done_bytes = 0;
}

void recording_show_progress(const struct recording *recording)
{
    uint64_t done = 0, total = 0;
    for (unsigned index = 0; index < recording->sources->len; index++) {
        const struct source *source = g_ptr_array_index(recording->sources, index);
        done += MIN(source->done_bytes, source->total_bytes);
        total += source->total_bytes;
    }
    terminal_progress("Reading", done, total);
}

struct stream {
    const struct recording *recording;
    event_handler *handler;
    void *context;
    unsigned batches;
};

static void pass_batch(void *context, const struct event *events, size_t count)
{
    struct stream *stream = context;
    stream->handler(stream->context, events, count);
    if (++stream->batches % 1024 == 0)
        recording_show_progress(stream->recording);
}

void recording_stream(struct recording *recording, event_handler *handler, void *context)
{
    restart_progress(recording);
    struct merge *merge = merge_new();
    for (unsigned index = 0; index < recording->sources->len; index++) {
        struct source *source = g_ptr_array_index(recording->sources, index);
        merge_set_offset(merge, source->time_offset);
        source->format->add_lanes(source, merge);
    }
    merge_run(merge, pass_batch, &(struct stream){recording, handler, context, 0});
    terminal_progress_end();
}

void recording_collect(struct recording *recording, enum kind_row kind, void *collection)
{
    for (unsigned index = 0; index < recording->sources->len; index++) {
        struct source *source = g_ptr_array_index(recording->sources, index);
        if (source->format->collect)
            source->format->collect(source, kind, collection);
    }
}

void recording_inspect(struct recording *recording, struct inspector *inspector)
{
    restart_progress(recording);
    for (unsigned index = 0; index < recording->sources->len; index++) {
        struct source *source = g_ptr_array_index(recording->sources, index);
        source->format->inspect(source, inspector);
    }
    terminal_progress_end();
}
