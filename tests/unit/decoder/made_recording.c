#include "tests/unit/decoder/made_recording.h"

#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/read/open/recording_open.h"
#include "decoder/read/source.h"

struct made_source {
    struct source source;
    const GArray *events;
};

struct made_lane {
    struct lane lane;
    const GArray *events;
    size_t next;
};

static size_t read_lane(struct lane *lane, struct event *events)
{
    struct made_lane *own = (struct made_lane *)lane;
    size_t count = 0;
    while (count < LANE_BATCH && own->next < own->events->len)
        events[count++] = g_array_index(own->events, struct event, own->next++);
    return count;
}

static void close_lane(struct lane *lane)
{
    g_free(lane);
}

static void add_lanes(struct source *source, struct merge *merge)
{
    struct made_lane lane = {{0, read_lane, close_lane}, ((struct made_source *)source)->events, 0};
    merge_add(merge, g_memdup2(&lane, sizeof lane));
}

static const struct source_format made_format = {.name = "made", .add_lanes = add_lanes};

void made_init(struct made_recording *made, uint32_t stack_count)
{
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .name = "made",
        .contents = CONTENT_HEAP | CONTENT_MAPPINGS,
        .has_times = true,
        .processes = g_array_new(false, true, sizeof(struct process)),
        .threads = g_array_new(false, true, sizeof(struct thread)),
        .marks = g_array_new(false, true, sizeof(struct mark)),
        .directories = g_ptr_array_new(),
        .projects = g_ptr_array_new(),
        .cut_functions = g_hash_table_new(NULL, NULL),
        .matched_globs = g_hash_table_new(NULL, NULL),
        .sources = g_ptr_array_new_with_free_func(g_free),
    };
    interned_init(&recording->interned);
    problems_init(&recording->problems);
    for (uint32_t index = 0; index < MADE_PROCESSES; index++) {
        recording_add_process(recording,
                              &(struct process){.pid = index + 1, .parent = NO_PROCESS, .command = "made"});
        recording_add_thread(recording, &(struct thread){.process = index, .tid = index + 1});
    }
    for (uint32_t line = 1; line <= stack_count; line++) {
        struct location location = {
            .kind = LOCATION_SCRIPT, .function = "f", .file = "made.lua", .line = line};
        interned_add_stack(&recording->interned, 0, interned_add_location(&recording->interned, &location));
    }
    *made = (struct made_recording){
        .recording = recording,
        .symbols = symbols_open(&(struct symbols_options){0}, &recording->problems),
        .events = g_array_new(false, false, sizeof(struct event)),
    };
    struct made_source source = {{.format = &made_format, .recording = recording}, made->events};
    g_ptr_array_add(recording->sources, g_memdup2(&source, sizeof source));
}

void made_deinit(struct made_recording *made)
{
    heap_profile_free(made->profile);
    symbols_close(made->symbols);
    recording_close(made->recording);
    g_array_unref(made->events);
}

struct process *made_process(const struct made_recording *made, uint32_t index)
{
    return &g_array_index(made->recording->processes, struct process, index);
}

struct event *made_add(struct made_recording *made, enum event_kind kind, uint32_t stack, uint64_t address,
                       uint64_t size)
{
    struct event event = {.time = made->now,
                          .process = made->process,
                          .thread = made->process,
                          .kind = kind,
                          .stack = stack,
                          .address = address,
                          .size = size};
    g_array_append_val(made->events, event);
    return &g_array_index(made->events, struct event, made->events->len - 1);
}

const struct heap_profile *made_profile(struct made_recording *made, const struct heap_options *options)
{
    struct error error;
    heap_profile_free(made->profile);
    made->recording->duration_ns = made->now;
    made->profile = heap_profile_build(made->recording, made->symbols,
                                       options ? options : &(struct heap_options){0}, &error);
    return made->profile;
}

uint32_t made_site(const struct made_recording *made, uint32_t stack)
{
    for (uint32_t site = 0; site < made->profile->sites->len; site++)
        if (heap_profile_site(made->profile, site)->stack == stack)
            return site;
    return NO_SITE;
}

struct heap_cost made_cost(const struct made_recording *made, uint32_t stack)
{
    uint32_t site = made_site(made, stack);
    return site == NO_SITE ? (struct heap_cost){0} : heap_profile_site(made->profile, site)->cost;
}
