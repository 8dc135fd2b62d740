#include "decoder/analysis/calls/call_walk.h"

#include "decoder/analysis/calls/suspended_calls.h"
#include "decoder/read/calls/call_details.h"
#include "decoder/read/reader.h"

enum { MAX_DEPTH = 1 << 22 };

struct walked_process {
    struct suspended_calls suspended;
    GArray *threads; /* uint32_t: those that have had a lane */
};

struct walk {
    struct recording *recording;
    struct call_functions *functions;
    struct call_window window;
    struct call_observer *observer;
    struct call_lane **lanes;          /* by thread; NULL before its first event and after its last */
    struct walked_process **processes; /* likewise */
    uint64_t now;
};

static struct walked_process *process_of(struct walk *walk, uint32_t index)
{
    struct walked_process **process = &walk->processes[index];
    if (!*process) {
        *process = g_new(struct walked_process, 1);
        suspended_calls_init(&(*process)->suspended, walk->observer);
        (*process)->threads = g_array_new(false, false, sizeof(uint32_t));
    }
    return *process;
}

static struct suspended_calls *suspended_of(struct walk *walk, const struct call_lane *lane)
{
    return &process_of(walk, lane->process)->suspended;
}

static struct call_lane *open_lane(struct walk *walk, uint32_t thread)
{
    struct call_lane *lane = walk->lanes[thread] = g_new0(struct call_lane, 1);
    lane->thread = thread;
    lane->process = recording_thread(walk->recording, thread)->process;
    lane->is_wanted = !walk->window.threads || walk->window.threads[thread];
    g_array_append_val(process_of(walk, lane->process)->threads, thread);
    return lane;
}

static inline struct open_call *innermost(const struct call_lane *lane)
{
    return &lane->calls[lane->depth - 1];
}

static inline void make_space(struct call_lane *lane, size_t more)
{
    if (G_UNLIKELY(lane->depth + more > lane->capacity)) {
        lane->capacity = MAX(2 * lane->capacity, lane->depth + MAX(more, 8));
        lane->calls = g_renew(struct open_call, lane->calls, lane->capacity);
    }
}

static inline struct open_call *reserve_call(struct call_lane *lane)
{
    make_space(lane, 1);
    return &lane->calls[lane->depth++];
}

static void continue_call(struct walk *walk, struct call_lane *lane, const struct open_call *earlier)
{
    struct open_call *call = reserve_call(lane);
    *call = *earlier;
    call->since = walk->now;
    call->is_continued = true;
    call->children_ns = 0;
    lane->taken_back += call->is_taken_back;
    if (lane->is_wanted)
        walk->observer->begin(walk->observer, lane, call);
}

/* The result is valid until the lane's next call begins. */
static inline struct open_call *end_stretch(struct walk *walk, struct call_lane *lane,
                                            enum call_ending ending)
{
    struct open_call *call = innermost(lane);
    if (lane->is_wanted)
        walk->observer->end(walk->observer, lane, call, walk->now, ending);
    call->earlier_ns += walk->now - call->since;
    lane->taken_back -= call->is_taken_back;
    lane->depth--;
    return call;
}

static inline void finish(struct walk *walk, struct call_lane *lane, enum call_ending ending)
{
    const struct open_call *call = end_stretch(walk, lane, ending);
    if (walk->observer->conclude)
        walk->observer->conclude(walk->observer, call, ending);
}

static void suspend(struct walk *walk, struct call_lane *lane, enum call_ending ending)
{
    struct open_call *call = end_stretch(walk, lane, ending);
    call->ending = ending;
    call->is_taken_back = true;
    suspended_calls_add(suspended_of(walk, lane), call, lane->thread, walk->now);
}

/* An event that the recorder tied to its own innermost call shows that those taken back since have left
 * again. */
static inline void suspend_taken_back(struct walk *walk, struct call_lane *lane)
{
    while (G_UNLIKELY(lane->taken_back) && innermost(lane)->is_taken_back)
        suspend(walk, lane, CALL_UNWOUND);
}

static bool take_back(struct walk *walk, struct call_lane *lane, GArray *calls)
{
    if (!calls)
        return false;
    for (size_t index = calls->len; index-- > 0;)
        continue_call(walk, lane, &g_array_index(calls, struct open_call, index));
    g_array_unref(calls);
    return true;
}

static void find_far_caller(struct walk *walk, struct call_lane *lane, uint64_t stack_pointer)
{
    if (lane->taken_back && innermost(lane)->is_taken_back &&
        innermost(lane)->stack_pointer - stack_pointer <= CALL_NEAR_BYTES)
        return;
    suspend_taken_back(walk, lane);
    struct suspended_calls *suspended = suspended_of(walk, lane);
    if (suspended->count)
        take_back(walk, lane, suspended_calls_take_caller(suspended, stack_pointer));
}

static void empty_lane(struct walk *walk, struct call_lane *lane, enum call_ending ending)
{
    while (lane->depth > 0)
        finish(walk, lane, ending);
    g_clear_pointer(&lane->listed, g_array_unref);
    lane->unknown = lane->summarised_depth = 0;
    lane->is_in_step = false;
}

static void give_up_depth(struct walk *walk, struct call_lane *lane)
{
    problems_add_loss(&walk->recording->problems,
                      "calls are nested more than %d deep: the outer ones are not followed to their ends",
                      MAX_DEPTH);
    empty_lane(walk, lane, CALL_UNSEEN);
}

static inline void enter(struct walk *walk, struct call_lane *lane, const struct event *event)
{
    if (G_UNLIKELY(event->address))
        find_far_caller(walk, lane, event->address);
    else
        suspend_taken_back(walk, lane);
    if (G_UNLIKELY(lane->depth >= MAX_DEPTH))
        give_up_depth(walk, lane);
    struct open_call *call = reserve_call(lane);
    *call = (struct open_call){.function = call_functions_number(walk->functions, event->location),
                               .thread = lane->thread,
                               .entered = walk->now,
                               .since = walk->now,
                               .is_counted = lane->is_wanted && call_window_holds(&walk->window, walk->now)};
    if (lane->is_wanted)
        walk->observer->begin(walk->observer, lane, call);
}

/* False if the recorder's innermost call is one that no event has named. */
static inline bool reach_recorders_call(struct walk *walk, struct call_lane *lane)
{
    suspend_taken_back(walk, lane);
    if (G_LIKELY(lane->depth))
        return true;
    lane->unknown -= lane->unknown > 0;
    return false;
}

static void follow_steps_singly(struct walk *walk, struct call_lane *lane, const struct event *run)
{
    for (const struct call_step *step = run->steps; step < run->steps + run->size; step++) {
        walk->now = step->time;
        if (step->location)
            enter(walk, lane, &(struct event){.location = step->location});
        else if (reach_recorders_call(walk, lane))
            finish(walk, lane, CALL_RETURNED);
    }
}

static void follow_run(struct walk *walk, struct call_lane *lane, const struct event *run)
{
    if (lane->depth + run->size > MAX_DEPTH) {
        follow_steps_singly(walk, lane, run);
        return;
    }
    suspend_taken_back(walk, lane);
    make_space(lane, run->size);
    size_t outer = lane->depth;
    walk->observer->run(walk->observer, lane, run->steps, run->size);
    for (struct open_call *call = lane->calls + outer; call < lane->calls + lane->depth; call++)
        *call = (struct open_call){.function = call->function,
                                   .thread = lane->thread,
                                   .entered = call->since,
                                   .since = call->since,
                                   .is_counted = true,
                                   .children_ns = call->children_ns};
}

static void exit_function(struct walk *walk, struct call_lane *lane, uint32_t function)
{
    /* The search is bounded, so that a log of exits without entries cannot take quadratic time. */
    enum { MAX_UNWOUND = 4096 };
    for (size_t inside = 0; inside < MIN(lane->depth, MAX_UNWOUND); inside++) {
        if (lane->calls[lane->depth - 1 - inside].function != function)
            continue;
        while (inside-- > 0)
            finish(walk, lane, CALL_UNWOUND);
        finish(walk, lane, CALL_RETURNED);
        return;
    }
}

static void exit_far(struct walk *walk, struct call_lane *lane, const struct event *event)
{
    uint32_t function = call_functions_number(walk->functions, event->location);
    if (event->detail == EXIT_OF_FUNCTION) {
        exit_function(walk, lane, function);
        return;
    }
    const struct open_call *call = lane->taken_back ? innermost(lane) : NULL;
    bool is_innermost =
        call && call->is_taken_back && call_is_ended_by(call, event, function) &&
        call->stack_pointer + CALL_NEAR_BYTES - event->address <= 2 * (uint64_t)CALL_NEAR_BYTES;
    struct suspended_calls *suspended = suspended_of(walk, lane);
    if (!is_innermost)
        suspend_taken_back(walk, lane);
    if (is_innermost || take_back(walk, lane, suspended_calls_take_exited(suspended, event, function))) {
        finish(walk, lane, CALL_RETURNED);
        return;
    }
    suspended_calls_note_exit(suspended, event, function);
    if (walk->observer->stray_exit && lane->is_wanted)
        walk->observer->stray_exit(walk->observer, lane, function);
}

static void leave(struct walk *walk, struct call_lane *lane, const struct event *event)
{
    if (!reach_recorders_call(walk, lane))
        return;
    innermost(lane)->stack_pointer = event->address;
    innermost(lane)->is_library_call =
        call_functions_get(walk->functions, innermost(lane)->function)->is_library_call;
    innermost(lane)->exit_match = (uint8_t)event->size;
    if (event->detail == LEAVE_EXCEPTION)
        finish(walk, lane, CALL_EXCEPTION);
    else if (event->detail == LEAVE_UNSEEN)
        finish(walk, lane, CALL_UNSEEN);
    else
        suspend(walk, lane, event->detail == LEAVE_LONGJMP ? CALL_LONGJMP : CALL_UNWOUND);
}

static void insert_listed(struct walk *walk, struct call_lane *lane)
{
    GArray *calls = g_steal_pointer(&lane->listed);
    size_t listed = calls->len;
    lane->unknown -= MIN(listed, lane->unknown);
    g_array_set_size(calls, listed + lane->depth);
    for (size_t index = calls->len; index > listed; index--)
        g_array_index(calls, struct open_call, index - 1) = *end_stretch(walk, lane, CALL_UNSEEN);
    for (size_t index = 0; index < calls->len; index++)
        continue_call(walk, lane, &g_array_index(calls, struct open_call, index));
    g_array_unref(calls);
}

/* The recorder's own list decides. It differs where events are missing, and by one call where a handler
 * jumped out of a hook between its record and its change to the list. */
static void follow_list(struct walk *walk, struct call_lane *lane, const struct event *event)
{
    uint64_t depth = event->address, position = event->size, age = MIN(lane->next_age, walk->now);
    lane->next_age = 0;
    if (!lane->is_in_step) {
        lane->unknown = position;
        if (!lane->was_in_step && recording_process(walk->recording, lane->process)->events_from)
            lane->summarised_depth = depth;
        lane->is_in_step = lane->was_in_step = true;
    }
    lane->unknown = MIN(lane->unknown, depth);
    while (lane->unknown + lane->depth - lane->taken_back > depth)
        if (reach_recorders_call(walk, lane))
            finish(walk, lane, CALL_LONGJMP);
    bool is_next = position == lane->unknown + lane->depth - lane->taken_back;
    if (depth == 0 || (position >= lane->unknown && !is_next))
        return;
    bool is_summarised = position >= event->origin && position < lane->summarised_depth;
    const struct open_call call = {.function = call_functions_number(walk->functions, event->location),
                                   .thread = lane->thread,
                                   .entered = walk->now - (is_summarised ? age : 0),
                                   .earlier_ns = is_summarised ? age : 0,
                                   .is_summarised = is_summarised};
    if (position + 1 == depth)
        lane->summarised_depth = MIN(lane->summarised_depth, lane->unknown);
    if (is_next) {
        suspend_taken_back(walk, lane);
        continue_call(walk, lane, &call);
        return;
    }
    if (!lane->listed)
        lane->listed = g_array_new(false, false, sizeof call);
    g_array_append_val(lane->listed, call);
    if (position + 1 == lane->unknown)
        insert_listed(walk, lane);
}

static void close_lane(struct walk *walk, struct call_lane *lane, enum call_ending ending)
{
    struct call_observer *observer = walk->observer;
    if (ending == CALL_THREAD_EXIT)
        suspend_taken_back(walk, lane);
    if (observer->closing && lane->is_wanted)
        observer->closing(observer, lane, walk->now, ending);
    empty_lane(walk, lane, ending);
    if (observer->release && lane->is_wanted)
        observer->release(observer, lane);
    walk->lanes[lane->thread] = NULL;
    g_free(lane->calls);
    g_free(lane);
}

static void close_process(struct walk *walk, uint32_t index)
{
    static const enum call_ending endings[] = {
        [ENDED_UNKNOWN] = CALL_PROCESS_DEATH, [ENDED_RUNNING] = CALL_UNSEEN,
        [ENDED_EXIT] = CALL_PROCESS_EXIT,     [ENDED_EXEC] = CALL_EXEC,
        [ENDED_SIGNAL] = CALL_SIGNAL,         [ENDED_DETACHED] = CALL_UNSEEN};
    struct walked_process *process = walk->processes[index];
    if (!process)
        return;
    enum call_ending ending = endings[recording_process(walk->recording, index)->ended];
    for (size_t known = 0; known < process->threads->len; known++) {
        struct call_lane *lane = walk->lanes[g_array_index(process->threads, uint32_t, known)];
        if (lane)
            close_lane(walk, lane, ending);
    }
    suspended_calls_deinit(&process->suspended, ending == CALL_UNSEEN);
    g_array_unref(process->threads);
    g_clear_pointer(&walk->processes[index], g_free);
}

static void cross_gap(struct walk *walk, struct call_lane *lane, uint64_t lasting_depth)
{
    if (lasting_depth <= lane->unknown) {
        empty_lane(walk, lane, CALL_UNSEEN);
        return;
    }
    while (lane->unknown + lane->depth - lane->taken_back > lasting_depth && reach_recorders_call(walk, lane))
        finish(walk, lane, CALL_UNSEEN);
}

static void follow_other(struct walk *walk, struct call_lane *lane, const struct event *event)
{
    if (walk->observer->event && (!lane || lane->is_wanted))
        walk->observer->event(walk->observer, lane, event);
    if (event->kind == EVENT_PROCESS_END)
        close_process(walk, event->process);
    else if (lane && event->kind == EVENT_THREAD_END)
        close_lane(walk, lane, CALL_THREAD_EXIT);
    else if (lane && event->kind == EVENT_OPEN_CALL)
        follow_list(walk, lane, event);
    else if (lane && event->kind == EVENT_GAP)
        cross_gap(walk, lane, event->size);
}

static inline bool belongs_to_process(const struct event *event)
{
    const unsigned kinds = 1 << EVENT_PROCESS_END | 1 << EVENT_CALL_SUMMARY | 1 << EVENT_HEAP_SUMMARY |
                           1 << EVENT_RESIDENT | 1 << EVENT_MEMORY_MAP | 1 << EVENT_SAMPLING |
                           1 << EVENT_MARK | 1 << EVENT_SCAN;
    return kinds >> event->kind & 1;
}

static void follow(void *context, const struct event *events, size_t count)
{
    struct walk *walk = context;
    const uint32_t thread_count = walk->recording->threads->len;
    for (const struct event *event = events; event < events + count; event++) {
        walk->now = event->time;
        if (G_UNLIKELY(event->thread >= thread_count || belongs_to_process(event))) {
            follow_other(walk, NULL, event);
            continue;
        }
        struct call_lane *lane = walk->lanes[event->thread];
        if (G_UNLIKELY(!lane))
            lane = open_lane(walk, event->thread);
        if (event->kind == EVENT_ENTER)
            enter(walk, lane, event);
        else if (event->kind == EVENT_EXIT && event->detail != EXIT_OF_INNERMOST)
            exit_far(walk, lane, event);
        else if (event->kind == EVENT_EXIT && reach_recorders_call(walk, lane))
            finish(walk, lane, CALL_RETURNED);
        else if (event->kind == EVENT_CALL_RUN)
            follow_run(walk, lane, event);
        else if (event->kind == EVENT_ABORT)
            leave(walk, lane, event);
        else if (event->kind == EVENT_CALL_AGE)
            lane->next_age = event->size;
        else if (event->kind != EVENT_EXIT)
            follow_other(walk, lane, event);
    }
}

void call_walk(struct recording *recording, struct call_functions *functions,
               const struct call_window *window, struct call_observer *observer)
{
    struct walk walk = {
        .recording = recording,
        .functions = functions,
        .window = *window,
        .observer = observer,
        .lanes = g_new0(struct call_lane *, recording->threads->len),
        .processes = g_new0(struct walked_process *, recording->processes->len),
    };
    recording->streams_kept = window->with_kept;
    recording->streams_call_runs = observer->run != NULL;
    recording_stream(recording, follow, &walk);
    recording->streams_kept = recording->streams_call_runs = false;
    for (uint32_t process = 0; process < recording->processes->len; process++)
        close_process(&walk, process);
    g_free(walk.lanes);
    g_free(walk.processes);
}
