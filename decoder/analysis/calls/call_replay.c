#include "decoder/analysis/calls/call_replay.h"

#include "decoder/read/inspector.h"

enum { MAX_ARGUMENTS = 16 };

struct replayer {
    struct call_observer observer;
    const struct replay_options *options;
    struct call_functions functions;
    replay_handler *handler;
    void *context;
};

/* A call's `node` is where its arguments start, and its `edge` how many it has. */
struct lane_state {
    size_t opened; /* how many of the lane's calls have had their REPLAY_OPEN */
    GArray *arguments;
};

static struct lane_state *state_of(struct call_lane *lane)
{
    if (!lane->state) {
        struct lane_state state = {.arguments = g_array_new(false, false, sizeof(uint64_t))};
        lane->state = g_memdup2(&state, sizeof state);
    }
    return lane->state;
}

static struct replay_step step_of(const struct replayer *replayer, struct call_lane *lane, size_t depth,
                                  enum replay_step_kind kind)
{
    const struct open_call *call = &lane->calls[depth];
    return (struct replay_step){
        .kind = kind,
        .thread = lane->thread,
        .depth = depth,
        .start = call->since,
        .function = call_functions_get(&replayer->functions, call->function)->definition,
        .is_continued = call->is_continued,
        .arguments = call->edge ? &g_array_index(state_of(lane)->arguments, uint64_t, call->node) : NULL,
        .argument_count = call->edge,
    };
}

static void open_up_to(const struct replayer *replayer, struct call_lane *lane, size_t depth)
{
    for (struct lane_state *state = state_of(lane); state->opened < depth; state->opened++) {
        const struct replay_step step = step_of(replayer, lane, state->opened, REPLAY_OPEN);
        replayer->handler(replayer->context, &step);
    }
}

static bool is_shallow(const struct replay_options *options, size_t depth)
{
    return !options->max_depth || depth < options->max_depth;
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    (void)observer;
    call->node = state_of(lane)->arguments->len;
    call->edge = 0;
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    const struct replayer *replayer = (const struct replayer *)observer;
    const struct replay_options *options = replayer->options;
    struct lane_state *state = lane->state;
    size_t depth = lane->depth - 1;
    bool is_opened = state->opened > depth;
    bool overlaps =
        time >= options->window.from && (!options->window.to || call->since <= options->window.to);
    if (is_opened || (overlaps && time - call->since >= options->min_ns && is_shallow(options, depth))) {
        open_up_to(replayer, lane, depth);
        struct replay_step step = step_of(replayer, lane, depth, is_opened ? REPLAY_CLOSE : REPLAY_WHOLE);
        step.duration_ns = time - call->since;
        step.ending = ending;
        replayer->handler(replayer->context, &step);
        state->opened = depth;
    }
    if (call->edge)
        g_array_set_size(state->arguments, call->node);
}

static void show_event(const struct replayer *replayer, struct call_lane *lane, const struct event *event)
{
    const struct replay_options *options = replayer->options;
    size_t depth = lane ? lane->depth : 0;
    if (!call_window_holds(&options->window, event->time) ||
        (lane && (options->min_ns || !is_shallow(options, depth))))
        return;
    if (lane)
        open_up_to(replayer, lane, depth);
    const struct replay_step step = {.kind = REPLAY_EVENT,
                                     .thread = lane ? lane->thread : NO_THREAD,
                                     .depth = depth,
                                     .start = event->time,
                                     .event = event};
    replayer->handler(replayer->context, &step);
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    if (event->kind == EVENT_CUSTOM || event->kind == EVENT_TYPED || event->kind == EVENT_MARK)
        show_event((const struct replayer *)observer, lane, event);
    if (event->kind == EVENT_ARGUMENT && lane && lane->depth &&
        lane->calls[lane->depth - 1].edge < MAX_ARGUMENTS) {
        g_array_append_val(state_of(lane)->arguments, event->address);
        lane->calls[lane->depth - 1].edge++;
    }
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    (void)observer;
    g_array_unref(state_of(lane)->arguments);
    g_free(lane->state);
}

void call_replay(struct recording *recording, struct symbols *symbols, const struct replay_options *options,
                 replay_handler *handler, void *context)
{
    struct replayer replayer = {
        .observer = {.begin = begin, .end = end, .release = release, .event = observe_event},
        .options = options,
        .handler = handler,
        .context = context};
    call_functions_init(&replayer.functions, &recording->interned, symbols);
    call_walk(recording, &replayer.functions, &options->window, &replayer.observer);
    call_functions_deinit(&replayer.functions);
}
