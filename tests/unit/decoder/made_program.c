#include "tests/unit/decoder/made_program.h"

#include <math.h>

#include "recorder/base/sample_weight.h"

enum { CHURN = 1, NEIGHBOUR, SUBJECT, OTHER_CALLER, STACK_COUNT, RING_POINTS = 24 };

struct block {
    uint64_t address, size; /* address 0: sampling did not pick it */
    uint32_t stack;
};

struct player {
    const struct made_program *program;
    struct made_recording made;
    GRand *random;
    GArray *blocks[STACK_COUNT]; /* struct block */
    uint64_t clock, next_address;
    bool is_summarising;
    struct heap_summary pending[STACK_COUNT], summaries[RING_POINTS + 1][STACK_COUNT];
    unsigned summary_count;
};

static void pass_time(struct player *player, uint64_t duration)
{
    player->clock += duration;
    player->made.now = player->clock - player->clock % MILLISECOND;
}

static void tally(struct player *player, struct block block, int sign)
{
    struct heap_summary *summary = &player->pending[MIN(block.stack, STACK_COUNT - 1)];
    double weight = sample_weight(block.size, player->program->sample_interval);
    summary->allocations += sign > 0 ? weight : 0;
    summary->bytes += sign > 0 ? weight * (double)block.size : 0;
    summary->live_blocks += sign * weight;
    summary->live_bytes += sign * round(weight * (double)block.size);
}

static void summarise(struct player *player)
{
    struct heap_summary *summaries = player->summaries[player->summary_count++];
    for (uint32_t stack = CHURN; stack < STACK_COUNT; stack++) {
        summaries[stack] = player->pending[stack];
        player->pending[stack] = (struct heap_summary){0};
        if (summaries[stack].allocations > 0 || summaries[stack].live_bytes != 0)
            made_add(&player->made, EVENT_HEAP_SUMMARY, stack, 0, 0)->heap_summary = &summaries[stack];
    }
}

static struct block draw_block(struct player *player, uint32_t stack, uint64_t size)
{
    bool is_picked =
        g_rand_double(player->random) * sample_weight(size, player->program->sample_interval) < 1;
    return (struct block){is_picked ? player->next_address += 16 : 0, size, stack};
}

static struct block allocate(struct player *player, struct block block, uint8_t flags)
{
    if (block.address && player->is_summarising)
        tally(player, block, 1);
    else if (block.address)
        made_add(&player->made, EVENT_ALLOCATION, block.stack, block.address, block.size)->flags = flags;
    return block;
}

static void release(struct player *player, struct block block, uint8_t flags)
{
    if (block.address && player->is_summarising) {
        tally(player, block, -1);
    } else if (block.address) {
        struct event *event = made_add(&player->made, EVENT_FREE, block.stack, block.address, block.size);
        event->flags = flags | EVENT_KNOWS_BLOCK | EVENT_FIRST_INTERVAL;
        event->origin = block.stack;
    }
}

static void hold(struct player *player, uint32_t stack, double count)
{
    GArray *blocks = player->blocks[stack];
    while (blocks->len + 1 <= count) {
        struct block block = allocate(player, draw_block(player, stack, PROGRAM_BLOCK_SIZE), 0);
        g_array_append_val(blocks, block);
    }
    for (; blocks->len > MAX(count, 0); g_array_set_size(blocks, blocks->len - 1))
        release(player, g_array_index(blocks, struct block, blocks->len - 1), 0);
}

static void resize(struct player *player, double count)
{
    struct block *buffer = (struct block *)g_array_set_size(player->blocks[SUBJECT], 1)->data;
    uint64_t size = (uint64_t)count * PROGRAM_BLOCK_SIZE;
    if (size == buffer->size)
        return;
    bool is_other = player->program->has_two_callers && g_rand_boolean(player->random);
    struct block resized = draw_block(player, is_other ? OTHER_CALLER : SUBJECT, size);
    release(player, *buffer, resized.address ? EVENT_REALLOCATION : 0);
    pass_time(player, player->program->reallocates_slowly ? 20 * player->program->step_ns : 0);
    *buffer = allocate(player, resized, EVENT_REALLOCATION);
}

static void advance_ring(struct player *player, double position)
{
    double part = position / player->program->summarised_part;
    if (part * RING_POINTS >= player->summary_count + 1)
        summarise(player);
    if (part >= 1) {
        player->is_summarising = false;
        made_process(&player->made, 0)->events_from = player->made.now + 1;
    }
}

static void work(struct player *player)
{
    const struct made_program *program = player->program;
    double memories[2][2] = {0}, slowness = 1;
    struct moment subject = {.memory = memories[0], .random = player->random};
    subject.a = g_rand_double(player->random);
    subject.b = g_rand_double(player->random);
    struct moment neighbour = subject;
    neighbour.memory = memories[1];
    for (unsigned step = 0, new_stacks = 0; step < PROGRAM_STEPS; step++) {
        if (program->is_uneven && step % 500 == 0)
            slowness = g_rand_double_range(player->random, 1, 3);
        pass_time(player, (uint64_t)(slowness * (double)program->step_ns));
        subject.position = neighbour.position = (double)step / PROGRAM_STEPS;
        hold(player, CHURN, program->churn);
        hold(player, CHURN, 0);
        for (; new_stacks < program->new_stacks * subject.position; new_stacks++)
            allocate(player, draw_block(player, STACK_COUNT + new_stacks, PROGRAM_BLOCK_SIZE), 0);
        if (program->neighbour)
            hold(player, NEIGHBOUR, neighbour.before = program->neighbour(neighbour));
        subject.before = program->subject(subject);
        if (program->is_one_buffer)
            resize(player, subject.before);
        else
            hold(player, SUBJECT, subject.before);
        if (player->is_summarising)
            advance_ring(player, subject.position);
    }
}

static struct heap_growth growth_of_subject(struct made_recording *made)
{
    struct growth_judge *judge = growth_judge_new(made_profile(made, NULL));
    uint32_t sites[2], count = 0;
    for (uint32_t stack = SUBJECT; stack <= OTHER_CALLER; stack++)
        if (made_site(made, stack) != NO_SITE)
            sites[count++] = made_site(made, stack);
    struct heap_growth growth = growth_of_sites(judge, sites, count);
    growth_judge_free(judge);
    return growth;
}

struct heap_growth made_program_run(const struct made_program *program, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct player player = {
        .program = program, .random = random, .is_summarising = program->summarised_part > 0};
    made_init(&player.made, STACK_COUNT + program->new_stacks);
    for (uint32_t stack = CHURN; stack < STACK_COUNT; stack++)
        player.blocks[stack] = g_array_new(false, true, sizeof(struct block));
    made_process(&player.made, 0)->sample_interval = program->sample_interval;
    made_process(&player.made, 0)->ended = program->ended;

    pass_time(&player, program->wait_ns);
    work(&player);
    uint64_t work_ns = player.clock - program->wait_ns;
    if (program->frees_at_the_end) {
        hold(&player, SUBJECT, 0);
        hold(&player, NEIGHBOUR, 0);
    }
    pass_time(&player, (uint64_t)(program->idle_share * (double)work_ns));
    if (program->ended != ENDED_RUNNING) {
        made_process(&player.made, 0)->end_time = player.made.now;
        made_add(&player.made, EVENT_PROCESS_END, 0, 0, 0);
    }

    struct heap_growth growth = growth_of_subject(&player.made);
    for (uint32_t stack = CHURN; stack < STACK_COUNT; stack++)
        g_array_unref(player.blocks[stack]);
    made_deinit(&player.made);
    return growth;
}
