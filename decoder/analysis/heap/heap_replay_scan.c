#include "decoder/analysis/heap/heap_replay_scan.h"

#include "decoder/analysis/heap/heap_reach_tally.h"
#include "decoder/analysis/heap/scan_caveats.h"
#include "decoder/base/compare.h"
#include "decoder/read/reader.h"
#include "decoder/read/stacks/stack_decode.h"

enum { SMALL_BLOCK = 1024, GLIBC_MAPPED_BLOCK_OFFSET = 16, LEAST_PAGE_SIZE = 4096 };

struct scanned_process {
    const struct scan_subject *subject; /* NULL for one of another format */
    bool needs_inheritance;             /* it has a scan, or forks one that needs it */
    bool has_ended, has_met_scan, is_damaged;
    enum unknown_blocks unknown;     /* so far */
    struct heap_blocks inherited[2]; /* as in its state */
    struct block_set set;            /* from its scan to its end */
};

struct scan_replay {
    GArray *subjects;                  /* struct scan_subject */
    struct scanned_process *processes; /* for those that the recording had when it was opened */
    uint32_t process_count;
    GPtrArray *heirs; /* struct scanned_process *: yet to be forked, the latest first */
};

static struct scanned_process *scanned_at(const struct replay *replay, uint32_t process)
{
    return replay->scans && process < replay->scans->process_count ? &replay->scans->processes[process]
                                                                   : NULL;
}

static int compare_latest_first(const void *a, const void *b)
{
    uint64_t first = (*(struct scanned_process *const *)a)->subject->fork_time;
    uint64_t second = (*(struct scanned_process *const *)b)->subject->fork_time;
    return COMPARE(second, first);
}

/* Children come after their parents. */
static void add_subject(struct replay *replay, const struct scan_subject *subject)
{
    const struct process *process = recording_process(replay->profile->recording, subject->process);
    struct scanned_process *scanned = scanned_at(replay, subject->process),
                           *parent = scanned_at(replay, process->parent);
    scanned->subject = subject;
    scanned->needs_inheritance |= subject->scan && !subject->scan->failure &&
                                  !recording_is_background(replay->profile->recording, subject->process);
    bool can_inherit = parent && !subject->image->image.identity.max_size;
    if (subject->has_unseen_blocks || (process->is_forked && !can_inherit))
        scanned->unknown = UNKNOWN_MANY;
    if (process->is_forked && scanned->needs_inheritance && !scanned->unknown) {
        parent->needs_inheritance = true;
        g_ptr_array_add(replay->scans->heirs, scanned);
    }
}

void replay_scans_begin(struct replay *replay)
{
    struct recording *recording = replay->profile->recording;
    replay->next_inheritance = replay->profile->reach ? 0 : UINT64_MAX;
    if (!replay->profile->reach)
        return;
    struct scan_replay *scans = replay->scans = g_new(struct scan_replay, 1);
    *scans = (struct scan_replay){g_array_new(false, false, sizeof(struct scan_subject)),
                                  g_new0(struct scanned_process, recording->processes->len),
                                  recording->processes->len, g_ptr_array_new()};
    recording_collect(recording, KIND_ROW_LEAKS, scans->subjects);
    for (unsigned index = scans->subjects->len; index-- > 0;)
        add_subject(replay, &g_array_index(scans->subjects, struct scan_subject, index));
    g_ptr_array_sort(scans->heirs, compare_latest_first);
}

static void forget_blocks(struct scanned_process *scanned)
{
    heap_blocks_deinit(&scanned->inherited[0]);
    heap_blocks_deinit(&scanned->inherited[1]);
    block_set_deinit(&scanned->set);
}

void replay_scans_end(struct replay *replay)
{
    struct scan_replay *scans = replay->scans;
    if (!scans)
        return;
    for (uint32_t index = 0; index < scans->process_count; index++)
        forget_blocks(&scans->processes[index]);
    scan_caveats_add_unscanned(replay->profile, replay->options, scans->subjects);
    g_array_unref(scans->subjects);
    g_ptr_array_unref(scans->heirs);
    g_free(scans->processes);
    g_free(scans);
}

static uint32_t stack_of(const struct replay *replay, const struct heap_block *block)
{
    return block->site == NO_SITE ? block->stack : heap_profile_site(replay->profile, block->site)->stack;
}

struct inheritance {
    const struct replay *replay;
    struct heap_blocks *heir;
};

static void inherit_block(void *context, const struct heap_block *block)
{
    const struct inheritance *inheritance = context;
    struct heap_block copy = *block, replaced;
    copy.stack = stack_of(inheritance->replay, block);
    copy.site = NO_SITE;
    copy.time = 0;
    heap_blocks_put(inheritance->heir, &copy, &replaced);
}

void replay_inherit_until(struct replay *replay, uint64_t time)
{
    for (GPtrArray *heirs = replay->scans ? replay->scans->heirs : NULL; heirs && heirs->len > 0;
         g_ptr_array_set_size(heirs, (int)heirs->len - 1)) {
        struct scanned_process *heir = g_ptr_array_index(heirs, heirs->len - 1);
        replay->next_inheritance = heir->subject->fork_time;
        if (replay->next_inheritance > time)
            return;
        uint32_t index = recording_process(replay->profile->recording, heir->subject->process)->parent;
        const struct scanned_process *parent = scanned_at(replay, index);
        const struct process_state *state = &g_array_index(replay->processes, struct process_state, index);
        enum unknown_blocks by_fork = heir->subject->has_exact_fork ? UNKNOWN_NONE : UNKNOWN_FEW;
        heir->unknown = parent->has_ended ? UNKNOWN_MANY : MAX(parent->unknown, by_fork);
        for (size_t space = 0; space < G_N_ELEMENTS(heir->inherited); space++) {
            struct inheritance inheritance = {replay, &heir->inherited[space]};
            heap_blocks_visit(&parent->inherited[space], inherit_block, &inheritance);
            heap_blocks_visit(&state->blocks[space], inherit_block, &inheritance);
        }
    }
    replay->next_inheritance = UINT64_MAX;
}

void replay_free_inherited(struct replay *replay, const struct event *event)
{
    struct scanned_process *scanned = scanned_at(replay, event->process);
    struct heap_block block;
    if (scanned)
        heap_blocks_take(&scanned->inherited[(event->flags & EVENT_POOL) != 0], event->address, &block);
}

static struct set_block set_block_of(const struct replay *replay, const struct heap_block *block,
                                     bool is_pool)
{
    return (struct set_block){.address = block->address,
                              .size = MIN(block->size, BLOCK_MAX_SIZE),
                              .is_pool = is_pool,
                              .is_counted = block->is_counted,
                              .interval = block->interval,
                              .site = block->site,
                              .stack = stack_of(replay, block)};
}

/* In order of address, which spares the set a sort and its second copy. An own block hides an inherited one.
 */
static void take_space(const struct replay *replay, struct block_set *set,
                       const struct heap_blocks *own_blocks, const struct heap_blocks *inherited_blocks,
                       bool is_pool)
{
    struct heap_blocks_walk own_walk, inherited_walk;
    struct heap_block own, inherited;
    heap_blocks_walk_init(&own_walk, own_blocks);
    heap_blocks_walk_init(&inherited_walk, inherited_blocks);
    bool has_own = heap_blocks_walk_next(&own_walk, &own);
    bool has_inherited = heap_blocks_walk_next(&inherited_walk, &inherited);
    while (has_own || has_inherited) {
        if (has_own && (!has_inherited || own.address < inherited.address)) {
            block_set_add(set, set_block_of(replay, &own, is_pool));
            has_own = heap_blocks_walk_next(&own_walk, &own);
            continue;
        }
        struct set_block block = set_block_of(replay, &inherited, is_pool);
        block.origin = BLOCK_INHERITED;
        if (!has_own || own.address != inherited.address)
            block_set_add(set, block);
        has_inherited = heap_blocks_walk_next(&inherited_walk, &inherited);
    }
    heap_blocks_walk_deinit(&own_walk);
    heap_blocks_walk_deinit(&inherited_walk);
}

static void take_replayed_blocks(struct replay *replay, struct scanned_process *scanned,
                                 struct process_state *state)
{
    /* The set and the table side by side are the peak of a scan's memory. */
    heap_blocks_shrink(&state->blocks[0]);
    block_set_reserve(&scanned->set, state->blocks[0].count + state->blocks[1].count +
                                         scanned->inherited[0].count + scanned->inherited[1].count);
    for (size_t space = 0; space < G_N_ELEMENTS(state->blocks); space++)
        take_space(replay, &scanned->set, &state->blocks[space], &scanned->inherited[space], space);
}

/* The ring's table knows neither when a block was allocated nor by which thread. Of a recent block, the
 * replay does. */
static struct heap_block block_of_ring(struct replay *replay, struct event *event,
                                       const struct scanned_block *listed)
{
    struct process_state *state = process_of(replay, event);
    const struct heap_options *options = replay->options;
    struct heap_block block;
    if (heap_blocks_get(&state->blocks[event->flags == EVENT_POOL], listed->address, &block) &&
        block.size == listed->size && stack_of(replay, &block) == event->stack)
        return block;
    block = (struct heap_block){
        .address = listed->address,
        .size = MIN(listed->size, HEAP_BLOCK_MAX_SIZE),
        .interval = listed->flags & SCAN_BLOCK_HAS_FIRST_INTERVAL ? state->first_interval : state->interval,
        .is_counted =
            !options->from ||
            options->from < recording_process(replay->profile->recording, event->process)->events_from,
        .site = options->thread || listed->size < options->min_size
                    ? NO_SITE
                    : site_of(replay, event, event->stack, NO_OWNER),
    };
    block.stack = event->stack;
    return block;
}

static void take_ring_blocks(struct replay *replay, struct scanned_process *scanned, struct event event)
{
    const struct run_image *image = scanned->subject->image;
    struct cursor cursor = scan_cursor(scanned->subject->scan->sections[SECTION_BLOCKS]);
    for (struct scanned_block listed = {0}; scan_next_block(&cursor, &listed);) {
        /* The ring's totals have forgotten the blocks from before a reset. */
        if (listed.resets != control_resets_of(image->state.control))
            continue;
        event.flags = listed.flags & SCAN_BLOCK_IS_POOL ? EVENT_POOL : 0;
        event.stack = stack_decoder_stack(image->image.families[FAMILY_STACK], listed.stack);
        struct heap_block block = block_of_ring(replay, &event, &listed);
        block_set_add(&scanned->set, set_block_of(replay, &block, event.flags == EVENT_POOL));
    }
}

void replay_scan(struct replay *replay, const struct event *event)
{
    struct scanned_process *scanned = scanned_at(replay, event->process);
    if (!scanned || recording_is_background(replay->profile->recording, event->process))
        return;
    struct memory_scan *scan = scanned->subject->scan;
    scanned->has_met_scan = true;
    if (!(scan->flags & SCAN_HAS_BLOCKS)) {
        take_replayed_blocks(replay, scanned, process_of(replay, event));
        return;
    }
    scanned->is_damaged = !memory_scan_load(scan, scanned->subject->image);
    take_ring_blocks(replay, scanned, *event);
}

/* glibc maps large blocks one by one. Any other block outside the allocator's memory has an allocator that
 * the scan did not recognise. */
static bool has_unknown_allocator(const struct block_set *set, const struct scanned_memory *memory,
                                  uint64_t flags)
{
    uint32_t step = set->count / 4096 + 1;
    for (uint32_t index = 0; !(flags & SCAN_HAS_SCRIPT_HEAP) && index < set->count; index += step) {
        const struct set_block block = block_set_at(set, index);
        if (!block.is_pool && block.size < SMALL_BLOCK &&
            block.address % LEAST_PAGE_SIZE > GLIBC_MAPPED_BLOCK_OFFSET &&
            scanned_area_at(memory, block.address)->kind != SCAN_AREA_ALLOCATOR &&
            scanned_area_at(memory, block.address)->kind != SCAN_AREA_THREAD_LOCAL)
            return true;
    }
    return false;
}

static void judge(struct replay *replay, struct scanned_process *scanned, const struct scanned_memory *memory)
{
    struct heap_profile *profile = replay->profile;
    const struct memory_scan *scan = scanned->subject->scan;
    if (scan->flags & SCAN_USES_SLACK)
        scanned->set.slack =
            scanned_memory_has_role(memory, ROLE_ALLOCATOR) ? SLACK_OF_SIZE_CLASS : SLACK_OF_GLIBC;
    block_set_index(&scanned->set);
    enum unknown_blocks unknown =
        MAX(scanned->unknown, scan->flags & SCAN_MET_REALLOC ? UNKNOWN_FEW : UNKNOWN_NONE);
    if (scan->flags & (SCAN_IS_SAMPLED | SCAN_BEGAN_LATE) || profile->recording->damaged)
        unknown = UNKNOWN_MANY;
    scan_caveats_add_scan(profile, replay->options, scanned->subject, unknown == UNKNOWN_MANY,
                          has_unknown_allocator(&scanned->set, memory, scan->flags));
    heap_reach_tally(replay, &scanned->set, memory, unknown, scan->flags & SCAN_HAS_SCRIPT_HEAP);
}

void replay_judge_scan(struct replay *replay, const struct event *event)
{
    struct scanned_process *scanned = scanned_at(replay, event->process);
    if (!scanned)
        return;
    if (scanned->has_met_scan) {
        struct recording *recording = replay->profile->recording;
        struct scanned_memory memory;
        /* As late as can be: the process's table of blocks has been freed by now. */
        if (!(scanned->subject->scan->flags & SCAN_HAS_BLOCKS))
            scanned->is_damaged = !memory_scan_load(scanned->subject->scan, scanned->subject->image);
        if (scanned_memory_init(&memory, scanned->subject->scan, &recording->interned) &&
            !scanned->is_damaged)
            judge(replay, scanned, &memory);
        else
            scan_caveats_add_damaged(replay->profile, scanned->subject);
        scanned_memory_deinit(&memory);
        memory_scan_unload(scanned->subject->scan);
    }
    scanned->has_ended = true;
    forget_blocks(scanned);
}
