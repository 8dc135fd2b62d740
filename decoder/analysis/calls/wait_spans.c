#include "decoder/analysis/calls/wait_spans.h"

#include "decoder/read/reader.h"

enum { MAX_SPANS = 1 << 20 }; /* later waits stay with the call that is open for their whole span */

struct span_of_wait {
    uint64_t start, end, ns, placed_ns;
    enum wait_kind kind;
    bool is_guessed;
};

struct thread_spans {
    GArray *items; /* struct span_of_wait, in order; NULL if there is none */
    size_t next;
};

struct wait_spans {
    struct thread_spans *threads;
    size_t thread_count, count;
};

static struct span_of_wait span_of(const struct event *event)
{
    uint64_t start = MIN(event->address, event->time);
    return (struct span_of_wait){start, event->time, MIN(event->size, event->time - start),
                                 .kind = event->detail, .is_guessed = event->flags & EVENT_GUESSED};
}

static void gather(void *context, const struct event *events, size_t count)
{
    struct wait_spans *spans = context;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind != EVENT_WAIT || (event->detail != WAIT_PROCESSOR && event->detail != WAIT_OTHER) ||
            event->size < WAIT_SPANS_LEAST_NS || event->thread >= spans->thread_count ||
            spans->count == MAX_SPANS)
            continue;
        const struct span_of_wait span = span_of(event);
        GArray **items = &spans->threads[event->thread].items;
        if (!*items)
            *items = g_array_new(false, false, sizeof span);
        g_array_append_val(*items, span);
        spans->count++;
    }
}

struct wait_spans *wait_spans_read(struct recording *recording, const struct call_window *window)
{

    struct wait_spans *spans = g_new(struct wait_spans, 1);
    *spans = (struct wait_spans){g_new0(struct thread_spans, recording->threads->len),
                                 .thread_count = recording->threads->len};
    recording->streams_kept = window->with_kept;
    if (recording->contents & CONTENT_LIBCALLS)
        recording_stream(recording, gather, spans);
    recording->streams_kept = false;
    return spans;
}

void wait_spans_free(struct wait_spans *spans)
{
    for (size_t thread = 0; thread < spans->thread_count; thread++)
        g_clear_pointer(&spans->threads[thread].items, g_array_unref);
    g_free(spans->threads);
    g_free(spans);
}

/* The first that ends at or after this time, or NULL. */
static struct span_of_wait *span_reaching(struct thread_spans *thread, uint64_t time)
{
    for (; thread->items && thread->next < thread->items->len; thread->next++)
        if (g_array_index(thread->items, struct span_of_wait, thread->next).end >= time)
            return &g_array_index(thread->items, struct span_of_wait, thread->next);
    return NULL;
}

bool wait_spans_find(struct wait_spans *spans, uint32_t thread, uint64_t from, uint64_t to,
                     struct call_wait *wait)
{
    struct span_of_wait *span = span_reaching(&spans->threads[thread], to);
    if (!span)
        return false;
    from = MAX(from, span->start);
    uint64_t running_ns = span->end - span->start - span->ns;
    if (to < from + running_ns + WAIT_SPANS_LEAST_NS / 2)
        return false;
    *wait = (struct call_wait){span->kind, from, to, to - from - running_ns, .is_guessed = span->is_guessed};
    span->placed_ns += wait->ns;
    return true;
}

struct call_wait wait_spans_rest(struct wait_spans *spans, const struct event *event)
{
    const struct span_of_wait own = span_of(event);
    const struct span_of_wait *known = span_reaching(&spans->threads[event->thread], event->time);
    uint64_t placed_ns = known && known->end == own.end ? MIN(known->placed_ns, own.ns) : 0;
    return (struct call_wait){own.kind, own.start, own.end, own.ns - placed_ns, .is_guessed = own.is_guessed};
}
