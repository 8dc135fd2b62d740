#include "decoder/analysis/calls/wait_walk.h"

#include "decoder/analysis/calls/wait_spans.h"
#include "decoder/analysis/heap/heap_runtime.h"
#include "decoder/symbols/variables.h"

enum {
    /* A gap that ends where a thread begins a block is the storing of the one before, unless it is longer. */
    MOST_STORING_NS = 5 * 1000 * 1000,
    LEAST_GAP_NS = 50 * 1000,
};

struct ended_call {
    uint32_t function;
    uint64_t start, end;
};

struct thread_state {
    struct call_lane *lane; /* NULL unless it is open */
    uint64_t last_time;     /* of its latest event; 0 after a gap */
    GArray *ended;          /* struct ended_call: while some thread waits, those that may explain it */
};

struct lock_waiter {
    struct call_lane *lane;
    size_t depth;
    uint64_t last_change; /* when the lock was last released or taken */
    struct call_wait wait;
    bool is_free;
};

struct wait_walker {
    struct call_observer observer;
    struct call_observer *inner;
    wait_handler *handler;
    struct recording *recording;
    struct call_functions *functions;
    const bool *wanted;
    struct thread_state *threads;
    struct wait_spans *spans;
    GArray *waiters; /* struct lock_waiter */
};

const char *wait_lock_name(const struct call_wait *wait, struct symbols *symbols)
{
    const struct location *variable = wait->variable;
    return variable && variable->module ? variable_name(symbols, variable->module, variable->address, false)
                                        : NULL;
}

static const struct frame *own_frame_at(struct symbols *symbols, const struct location *location)
{
    const struct frames frames = location ? symbols_frames(symbols, location) : (struct frames){0};
    for (size_t index = 0; index < frames.count; index++)
        if (!runtime_is_standard(symbols, &frames.items[index]))
            return &frames.items[index];
    return NULL;
}

const struct frame *wait_lock_site(const struct call_wait *wait, struct symbols *symbols)
{
    return own_frame_at(symbols, wait->site);
}

const struct frame *wait_own_function(const struct call_functions *functions, const struct call_lane *lane,
                                      size_t depth)
{
    while (depth-- > 0)
        if (call_functions_get(functions, lane->calls[depth].function)->is_own)
            return call_functions_get(functions, lane->calls[depth].function)->definition;
    return NULL;
}

static inline bool is_wanted(const struct wait_walker *walker, const struct call_lane *lane)
{
    return !walker->wanted || walker->wanted[lane->thread];
}

static void tell(const struct wait_walker *walker, struct call_lane *lane, size_t depth,
                 const struct call_wait *wait)
{
    if (is_wanted(walker, lane))
        walker->handler(walker->inner, lane, MIN(depth, lane->depth), wait);
}

static const struct location *location_or_null(const struct wait_walker *walker, uint32_t location)
{
    return location ? interned_location(&walker->recording->interned, location) : NULL;
}

static struct lock_waiter *waiter_at(const struct wait_walker *walker, size_t index)
{
    return &g_array_index(walker->waiters, struct lock_waiter, index);
}

/* A call that has been over for longer than it took can never be most of a span that ends now or later. So
 * few are kept, however many end. */
static void remember_ended(struct thread_state *thread, struct ended_call call)
{
    if (!thread->ended)
        thread->ended = g_array_new(false, false, sizeof call);
    struct ended_call *known = (struct ended_call *)thread->ended->data;
    size_t kept = 0;
    for (size_t index = 0; index < thread->ended->len; index++)
        if (known[index].end - known[index].start > call.end - known[index].end)
            known[kept++] = known[index];
    g_array_append_val(g_array_set_size(thread->ended, kept), call);
}

static bool is_most_of(uint64_t start, uint64_t end, uint64_t from, uint64_t to)
{
    return end > MAX(start, from) && end - MAX(start, from) > (to - from) / 2;
}

static bool is_open(const struct wait_walker *walker, const struct call_lane *lane, const struct frame *frame)
{
    for (const struct open_call *call = lane->calls; call < lane->calls + lane->depth; call++)
        if (call_functions_get(walker->functions, call->function)->definition->function == frame->function)
            return true;
    return false;
}

static struct lock_holder describe_holder(const struct wait_walker *walker, const struct call_lane *lane,
                                          uint64_t from, uint64_t to, const struct location *unlock)
{
    const struct thread *thread = recording_thread(walker->recording, lane->thread);
    struct lock_holder holder = {.tid = thread->tid, .thread_name = thread->name, to - from, to};
    size_t depth = lane->depth;
    while (depth > 0 && !is_most_of(lane->calls[depth - 1].since, to, from, to))
        depth--;
    size_t own = depth;
    while (own > 0 && !call_functions_get(walker->functions, lane->calls[own - 1].function)->is_own)
        own--;
    holder.function = wait_own_function(walker->functions, lane, own);
    const struct frame *unlocker = own_frame_at(walker->functions->symbols, unlock);
    bool may_be_left_out = walker->recording->settings.text[SETTING_FUNCTIONS] != NULL;
    if (!holder.function || (may_be_left_out && unlocker && !is_open(walker, lane, unlocker)))
        holder.function = unlocker;
    for (; own < depth && holder.callee_count < HOLDER_MAX_CALLEES; own++)
        holder.callees[holder.callee_count++] =
            call_functions_get(walker->functions, lane->calls[own].function)->definition;
    const GArray *ended = walker->threads[lane->thread].ended;
    for (size_t index = ended ? ended->len : 0; index-- > 0;) {
        const struct ended_call *call = &g_array_index(ended, struct ended_call, index);
        if (!is_most_of(call->start, call->end, from, to))
            continue;
        /* Of a long chain, the first few and the last. */
        holder.callee_count += holder.callee_count < HOLDER_MAX_CALLEES;
        holder.callees[holder.callee_count - 1] =
            call_functions_get(walker->functions, call->function)->definition;
    }
    return holder;
}

static void release_lock(struct wait_walker *walker, const struct call_lane *lane, const struct event *event)
{
    for (size_t index = 0; index < walker->waiters->len; index++) {
        struct lock_waiter *waiter = waiter_at(walker, index);
        if (waiter->wait.lock != event->address || waiter->lane->process != lane->process)
            continue;
        if (event->time - waiter->last_change >= waiter->wait.holder.held_ns)
            waiter->wait.holder = describe_holder(walker, lane, waiter->last_change, event->time,
                                                  location_or_null(walker, event->location));
        waiter->last_change = event->time;
        waiter->is_free = true;
    }
}

/* Another thread has come before those that wait. */
static void overtake_waiters(struct wait_walker *walker, const struct call_lane *lane,
                             const struct event *event)
{
    for (size_t index = 0; index < walker->waiters->len; index++) {
        struct lock_waiter *waiter = waiter_at(walker, index);
        if (waiter->wait.lock != event->address || waiter->lane->process != lane->process || !waiter->is_free)
            continue;
        waiter->wait.free_ns += event->time - waiter->last_change;
        waiter->last_change = event->time;
        waiter->is_free = false;
    }
}

/* No release was seen, so the thread that the lock named at the start had it all the time. */
static void find_first_holder(const struct wait_walker *walker, struct lock_waiter *waiter, uint64_t time)
{
    struct lock_holder *holder = &waiter->wait.holder;
    for (uint32_t index = 0; holder->tid && index < walker->recording->threads->len; index++) {
        const struct thread *thread = recording_thread(walker->recording, index);
        if (thread->tid != holder->tid || thread->process != waiter->lane->process)
            continue;
        *holder = (struct lock_holder){thread->tid, thread->name, time - waiter->wait.start, .until = time};
        if (walker->threads[index].lane)
            *holder = describe_holder(walker, walker->threads[index].lane, waiter->wait.start, time, NULL);
    }
}

static void end_lock_wait(struct wait_walker *walker, size_t index, uint64_t time, bool is_unfinished)
{
    struct lock_waiter waiter = *waiter_at(walker, index);
    g_array_remove_index_fast(walker->waiters, index);
    waiter.wait.end = time;
    waiter.wait.ns = time - waiter.wait.start;
    waiter.wait.is_unfinished = is_unfinished;
    if (!waiter.wait.holder.until)
        find_first_holder(walker, &waiter, time);
    else if (!is_unfinished && waiter.is_free)
        waiter.wait.free_ns += time - waiter.last_change;
    tell(walker, waiter.lane, waiter.depth, &waiter.wait);
}

static bool find_waiter(const struct wait_walker *walker, const struct call_lane *lane, size_t *index)
{
    for (*index = 0; *index < walker->waiters->len; ++*index)
        if (waiter_at(walker, *index)->lane == lane)
            return true;
    return false;
}

/* For a wait whose end was not recorded. */
static void forget_waiter(struct wait_walker *walker, const struct call_lane *lane)
{
    size_t index;
    if (find_waiter(walker, lane, &index))
        g_array_remove_index_fast(walker->waiters, index);
}

static void begin_lock_wait(struct wait_walker *walker, struct call_lane *lane, const struct event *event)
{
    const struct lock_waiter waiter = {lane,
                                       lane->depth,
                                       event->time,
                                       {.kind = WAIT_LOCK,
                                        .start = event->time,
                                        .lock = event->address,
                                        .mode = event->detail,
                                        .variable = location_or_null(walker, event->origin),
                                        .site = location_or_null(walker, event->location),
                                        .taker = wait_own_function(walker->functions, lane, lane->depth),
                                        .holder.tid = (uint32_t)event->size},
                                       false};
    forget_waiter(walker, lane);
    g_array_append_val(walker->waiters, waiter);
}

static void take_lock(struct wait_walker *walker, const struct call_lane *lane, const struct event *event)
{
    size_t index;
    if (find_waiter(walker, lane, &index) && waiter_at(walker, index)->wait.lock == event->address)
        end_lock_wait(walker, index, event->time, event->flags & EVENT_GAVE_UP);
    if (!(event->flags & EVENT_GAVE_UP))
        overtake_waiters(walker, lane, event);
}

static void tell_measured(const struct wait_walker *walker, struct call_lane *lane, const struct event *event)
{
    struct call_wait wait = wait_spans_rest(walker->spans, event);
    /* A library call's span starts just before its entry. */
    uint64_t latest_entry = wait.start + (wait.end - wait.start) / 10;
    size_t depth = lane->depth;
    while (depth > 0 && lane->calls[depth - 1].since > latest_entry)
        depth--;
    if (depth > 0)
        wait.ns = MIN(wait.ns, wait.end - lane->calls[depth - 1].since);
    if (wait.ns > 0 && (wait.ns == event->size || wait.ns >= LEAST_GAP_NS))
        tell(walker, lane, depth, &wait);
}

static void explain_gap(const struct wait_walker *walker, struct call_lane *lane, size_t depth, uint64_t from,
                        uint64_t to, bool begins_block)
{
    struct call_wait wait;
    if (wait_spans_find(walker->spans, lane->thread, from, to, &wait))
        tell(walker, lane, depth, &wait);
    else if (begins_block && to - from <= MOST_STORING_NS)
        tell(walker, lane, depth,
             &(struct call_wait){WAIT_RECORDER, from, to, to - from, .is_guessed = true});
}

/* `depth` calls were open since the thread's last event. */
static inline void advance(struct wait_walker *walker, struct call_lane *lane, size_t depth, uint64_t time,
                           bool begins_block)
{
    struct thread_state *thread = &walker->threads[lane->thread];
    if (G_UNLIKELY(time - thread->last_time >= LEAST_GAP_NS) && thread->last_time)
        explain_gap(walker, lane, depth, thread->last_time, time, begins_block);
    thread->lane = lane;
    thread->last_time = time;
}

static void follow_event(struct wait_walker *walker, struct call_lane *lane, const struct event *event)
{
    if (event->kind == EVENT_GAP) {
        forget_waiter(walker, lane);
        walker->threads[lane->thread].last_time = 0;
        return;
    }
    advance(walker, lane, lane->depth, event->time, event->kind == EVENT_OPEN_CALL);
    if (event->kind == EVENT_WAIT)
        tell_measured(walker, lane, event);
    else if (event->kind == EVENT_LOCK_WAIT)
        begin_lock_wait(walker, lane, event);
    else if (event->kind == EVENT_LOCK_TAKEN)
        take_lock(walker, lane, event);
    else if (event->kind == EVENT_LOCK_RELEASED)
        release_lock(walker, lane, event);
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    struct wait_walker *walker = (struct wait_walker *)observer;
    if (lane)
        follow_event(walker, lane, event);
    if (walker->inner->event && (!lane || is_wanted(walker, lane)))
        walker->inner->event(walker->inner, lane, event);
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    struct wait_walker *walker = (struct wait_walker *)observer;
    advance(walker, lane, lane->depth - 1, call->since, false);
    if (is_wanted(walker, lane))
        walker->inner->begin(walker->inner, lane, call);
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    struct wait_walker *walker = (struct wait_walker *)observer;
    struct thread_state *thread = &walker->threads[lane->thread];
    if (ending == CALL_UNSEEN)
        thread->last_time = 0;
    else
        advance(walker, lane, lane->depth, time, false);
    if (G_UNLIKELY(walker->waiters->len))
        remember_ended(thread, (struct ended_call){call->function, call->since, time});
    if (is_wanted(walker, lane))
        walker->inner->end(walker->inner, lane, call, time, ending);
}

static void conclude(struct call_observer *observer, const struct open_call *call, enum call_ending ending)
{
    struct call_observer *inner = ((struct wait_walker *)observer)->inner;
    inner->conclude(inner, call, ending);
}

/* A process's waits all end before its first thread's calls do, so that a deadlock's holders are still in
 * theirs. */
static void closing(struct call_observer *observer, struct call_lane *lane, uint64_t time,
                    enum call_ending ending)
{
    struct wait_walker *walker = (struct wait_walker *)observer;
    for (size_t index = walker->waiters->len; index-- > 0;) {
        const struct call_lane *waiting = waiter_at(walker, index)->lane;
        if (waiting == lane || (waiting->process == lane->process && ending != CALL_THREAD_EXIT))
            end_lock_wait(walker, index, time, true);
    }
    const struct open_call *call = lane->depth ? &lane->calls[lane->depth - 1] : NULL;
    if (call && call_functions_get(walker->functions, call->function)->is_library_call) {
        enum wait_kind kind =
            wait_kind_of_function(call_functions_location(walker->functions, call->function)->function);
        if (kind != WAIT_OTHER && kind != WAIT_LOCK)
            tell(walker, lane, lane->depth,
                 &(struct call_wait){kind, call->since, time, time - call->since, .is_guessed = true,
                                     .is_unfinished = true});
    }
    if (walker->inner->closing && is_wanted(walker, lane))
        walker->inner->closing(walker->inner, lane, time, ending);
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    struct wait_walker *walker = (struct wait_walker *)observer;
    g_clear_pointer(&walker->threads[lane->thread].ended, g_array_unref);
    walker->threads[lane->thread] = (struct thread_state){0};
    if (walker->inner->release && is_wanted(walker, lane))
        walker->inner->release(walker->inner, lane);
}

void wait_walk(struct recording *recording, struct call_functions *functions,
               const struct call_window *window, struct call_observer *observer, wait_handler *handler)
{
    struct wait_walker walker = {
        .observer = {begin, end, observer->conclude ? conclude : NULL, NULL, closing, release, observe_event,
                     NULL},
        .inner = observer,
        .handler = handler,
        .recording = recording,
        .functions = functions,
        .wanted = window->threads,
        .threads = g_new0(struct thread_state, recording->threads->len),
        .spans = wait_spans_read(recording, window),
        .waiters = g_array_new(false, false, sizeof(struct lock_waiter)),
    };
    struct call_window all_threads = *window;
    all_threads.threads = NULL;
    call_walk(recording, functions, &all_threads, &walker.observer);
    wait_spans_free(walker.spans);
    g_free(walker.threads);
    g_array_unref(walker.waiters);
}
