#include "decoder/analysis/calls/call_replay.h"

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/read/inspector.h"

enum { MAX_ARGUMENTS = 16 };

struct replayer {
    struct call_observer observer;
    const struct replay_options *options;
    struct call_functions functions;
    GByteArray *matches; /* by function */
    size_t rows;
    replay_handler *handler;
    void *context;
};

/* What only some calls have. */
struct call_extras {
    uint64_t arguments[MAX_ARGUMENTS];
    size_t argument_count;
    struct call_values *values;
    uint64_t waited_ns;
    struct call_wait wait;
};

struct lane_state {
    size_t base;       /* the position of the outermost call that is chosen; SIZE_MAX outside any */
    size_t opened;     /* the calls before this position have had their row */
    size_t shown;      /* and those before this one were within `max_rows` */
    GPtrArray *extras; /* struct call_extras * or NULL, by position */
};

static void free_extras(gpointer extras)
{
    if (extras)
        call_values_free(((struct call_extras *)extras)->values);
    g_free(extras);
}

static struct lane_state *state_of(const struct replayer *replayer, struct call_lane *lane)
{
    if (!lane->state) {
        struct lane_state state = {.base = replayer->options->function ? SIZE_MAX : 0,
                                   .extras = g_ptr_array_new_with_free_func(free_extras)};
        lane->state = g_memdup2(&state, sizeof state);
    }
    return lane->state;
}

static struct call_extras *extras_at(const struct lane_state *state, size_t position)
{
    return position < state->extras->len ? state->extras->pdata[position] : NULL;
}

static struct call_extras *add_extras(struct lane_state *state, size_t position)
{
    if (position >= state->extras->len)
        g_ptr_array_set_size(state->extras, (gint)position + 1);
    if (!state->extras->pdata[position])
        state->extras->pdata[position] = g_new0(struct call_extras, 1);
    return state->extras->pdata[position];
}

static void add_waits(struct call_extras *extras, uint64_t ns, const struct call_wait *longest)
{
    extras->waited_ns += ns;
    if (longest->ns > extras->wait.ns)
        extras->wait = *longest;
}

static struct replay_step step_of(const struct replayer *replayer, const struct call_lane *lane,
                                  size_t position, enum replay_step_kind kind)
{
    const struct lane_state *state = lane->state;
    const struct open_call *call = &lane->calls[position];
    struct replay_step step = {
        .kind = kind,
        .thread = lane->thread,
        .depth = position - state->base,
        .start = call->since,
        .function = call_functions_get(&replayer->functions, call->function)->definition,
        .is_continued = call->is_continued,
    };
    const struct call_extras *extras = extras_at(state, position);
    if (extras) {
        step.arguments = extras->arguments;
        step.argument_count = extras->argument_count;
        step.values = extras->values;
        step.waited_ns = extras->waited_ns;
        step.wait = extras->waited_ns ? &extras->wait : NULL;
    }
    return step;
}

static bool add_row(struct replayer *replayer, const struct replay_step *step)
{
    if (replayer->rows++ >= replayer->options->max_rows && replayer->options->max_rows)
        return false;
    replayer->handler(replayer->context, step);
    return true;
}

static void open_up_to(struct replayer *replayer, const struct call_lane *lane, size_t position)
{
    struct lane_state *state = lane->state;
    for (state->opened = MAX(state->opened, state->base); state->opened < position; state->opened++) {
        const struct replay_step step = step_of(replayer, lane, state->opened, REPLAY_OPEN);
        if (add_row(replayer, &step))
            state->shown = state->opened + 1;
    }
}

static bool is_in_reach(const struct replayer *replayer, const struct lane_state *state, size_t position)
{
    size_t max_depth = replayer->options->max_depth;
    return position >= state->base && (!max_depth || position - state->base < max_depth);
}

static bool is_chosen(struct replayer *replayer, uint32_t function)
{
    while (replayer->matches->len <= function) {
        const guint8 matches = frame_function_matches(
            replayer->functions.symbols,
            call_functions_get(&replayer->functions, replayer->matches->len)->definition,
            replayer->options->function);
        g_byte_array_append(replayer->matches, &matches, 1);
    }
    return replayer->matches->data[function];
}

static void begin(struct call_observer *observer, struct call_lane *lane, struct open_call *call)
{
    struct replayer *replayer = (struct replayer *)observer;
    struct lane_state *state = state_of(replayer, lane);
    if (state->base == SIZE_MAX && is_chosen(replayer, call->function))
        state->base = lane->depth - 1;
}

static void end(struct call_observer *observer, struct call_lane *lane, struct open_call *call, uint64_t time,
                enum call_ending ending)
{
    struct replayer *replayer = (struct replayer *)observer;
    const struct replay_options *options = replayer->options;
    struct lane_state *state = lane->state;
    size_t position = lane->depth - 1;
    const struct call_extras *extras = extras_at(state, position);
    bool is_opened = state->opened > position;
    bool overlaps =
        time >= options->window.from && (!options->window.to || call->since <= options->window.to);
    if (is_opened ||
        (overlaps && time - call->since >= options->min_ns && is_in_reach(replayer, state, position))) {
        open_up_to(replayer, lane, position);
        struct replay_step step = step_of(replayer, lane, position, is_opened ? REPLAY_CLOSE : REPLAY_WHOLE);
        step.duration_ns = time - call->since;
        step.ending = ending;
        if (!is_opened)
            add_row(replayer, &step);
        else if (state->shown > position)
            replayer->handler(replayer->context, &step);
        state->opened = position;
        state->shown = MIN(state->shown, position);
    } else if (extras && extras->waited_ns && position > state->base) {
        add_waits(add_extras(state, position - 1), extras->waited_ns, &extras->wait);
    }
    if (position < state->extras->len)
        g_ptr_array_set_size(state->extras, (gint)position);
    if (options->function && position == state->base) {
        state->base = SIZE_MAX;
        state->opened = state->shown = 0;
    }
}

static void show_event(struct replayer *replayer, struct call_lane *lane, const struct event *event)
{
    const struct replay_options *options = replayer->options;
    const struct lane_state *state = lane ? state_of(replayer, lane) : NULL;
    if (!call_window_holds(&options->window, event->time) ||
        (lane && (options->min_ns || !is_in_reach(replayer, state, lane->depth))))
        return;
    if (lane)
        open_up_to(replayer, lane, lane->depth);
    const struct replay_step step = {.kind = REPLAY_EVENT,
                                     .thread = lane ? lane->thread : NO_THREAD,
                                     .depth = lane ? lane->depth - state->base : 0,
                                     .start = event->time,
                                     .event = event};
    add_row(replayer, &step);
}

static void observe_event(struct call_observer *observer, struct call_lane *lane, const struct event *event)
{
    struct replayer *replayer = (struct replayer *)observer;
    if (event->kind == EVENT_CUSTOM || event->kind == EVENT_TYPED || event->kind == EVENT_MARK)
        show_event(replayer, lane, event);
    if ((event->kind != EVENT_ARGUMENT && event->kind != EVENT_VALUES) || !lane || !lane->depth)
        return;
    struct call_extras *extras = add_extras(lane->state, lane->depth - 1);
    if (event->kind == EVENT_VALUES)
        call_values_take(&extras->values, replayer->functions.interned, event);
    else if (extras->argument_count < MAX_ARGUMENTS)
        extras->arguments[extras->argument_count++] = event->address;
}

static void observe_wait(struct call_observer *observer, struct call_lane *lane, size_t depth,
                         const struct call_wait *wait)
{
    (void)observer;
    if (depth > 0 && wait->kind != WAIT_RECORDER)
        add_waits(add_extras(lane->state, depth - 1), wait->ns, wait);
}

static void release(struct call_observer *observer, struct call_lane *lane)
{
    g_ptr_array_unref(state_of((struct replayer *)observer, lane)->extras);
    g_free(lane->state);
}

size_t call_replay(struct recording *recording, struct symbols *symbols, const struct replay_options *options,
                   replay_handler *handler, void *context)
{
    struct replayer replayer = {
        .observer = {.begin = begin, .end = end, .release = release, .event = observe_event},
        .options = options,
        .matches = g_byte_array_new(),
        .handler = handler,
        .context = context};
    call_functions_init(&replayer.functions, &recording->interned, symbols);
    struct call_window window = options->window;
    window.with_kept = true;
    wait_walk(recording, &replayer.functions, &window, &replayer.observer, observe_wait);
    call_functions_deinit(&replayer.functions);
    g_byte_array_unref(replayer.matches);
    return options->max_rows && replayer.rows > options->max_rows ? replayer.rows - options->max_rows : 0;
}
