/* A made-up program's layout and counters, from the rewriter's writer to the decoder's counts. */
#include <pthread.h>

#include "area_register.h"
#include "decoder/read/coverage/counts.h"
#include "preload/rewrite/copy/layout.h"
#include "recorder/coverage/counters.h"
#include "tests/unit/round_trip/own_recording.h"

enum { FUNCTION_COUNT = 5000, BLOCKS_PER_FUNCTION = 12, BLOCK_COUNT = FUNCTION_COUNT * BLOCKS_PER_FUNCTION };

static struct function functions[FUNCTION_COUNT];
static struct block blocks[BLOCK_COUNT];
static uint8_t code[1 << 27]; /* zeros, which are no shape and no mark */
static struct program program = {
    .counts = true, .base = code, .marks = code, .functions.items = functions, .blocks.items = blocks};
static const struct layout *layout;

/* What one run adds. */
static uint64_t counters[FUNCTION_COUNT + 3 * BLOCK_COUNT];
static unsigned run_count;

static uint32_t claim_counter(bool is_claimed)
{
    if (!is_claimed)
        return NOWHERE;
    counters[program.counter_count] = random_below(4) ? random_of_bits(48) : 0;
    return program.counter_count++;
}

static void add_block(struct function *function, uint32_t blocks_after)
{
    uint32_t number = program.blocks.count++;
    uint32_t start = function->end + (random_below(4) ? 0 : (uint32_t)random_of_bits(9));
    struct block *block = &blocks[number];
    *block = (struct block){.start = start,
                            .end = function->end = start + (uint32_t)random_of_bits(12) + 1,
                            .function = (uint32_t)(function - functions),
                            .taken = NOWHERE,
                            .last_kind = random_below(3) ? KIND_PLAIN : KIND_CALL,
                            .follows_call = true,
                            .adds_edges_in = random_below(2)};
    bool is_counted = !functions[function->owner].refusal;
    block->counter = claim_counter(is_counted && random_below(4));
    if (!blocks_after || random_below(2))
        return;
    block->way = WAY_CONDITION;
    block->has_next = true;
    block->taken = number + 1 + (uint32_t)random_below(blocks_after);
    block->adds_edges_out = random_below(2);
    block->edge_counter = program.counter_count;
    block->counts_next = claim_counter(is_counted && random_below(2)) != NOWHERE;
    block->counts_taken = claim_counter(is_counted && random_below(2)) != NOWHERE;
}

static void add_function(void)
{
    uint32_t number = program.functions.count++;
    uint32_t start = (number ? functions[number - 1].end : 0) + (uint32_t)random_of_bits(14);
    bool is_split_part = number > 0 && random_below(5) == 0;
    struct function *function = &functions[number];
    *function = (struct function){
        .start = start,
        .end = start,
        .owner = is_split_part ? functions[random_below(number)].owner : number,
        .first_block = program.blocks.count,
        .block_count = 1 + (uint32_t)random_below(BLOCKS_PER_FUNCTION),
        .refusal = is_split_part || random_below(10) ? REFUSAL_NONE : 1 + random_below(REFUSAL_COUNT - 1),
        .is_split_part = is_split_part};
    function->entry_counter = claim_counter(!is_split_part && !function->refusal && random_below(2));
    for (uint32_t left = function->block_count; left-- > 0;)
        add_block(function, left);
}

static uint64_t next_counter(const struct block *block)
{
    return block->counts_next ? run_count * counters[block->edge_counter] : 0;
}

static uint64_t taken_counter(const struct block *block)
{
    return block->counts_taken ? run_count * counters[block->edge_counter + block->counts_next] : 0;
}

static uint64_t count_of(const struct block *block)
{
    uint64_t count = block->counter != NOWHERE ? run_count * counters[block->counter] : 0;
    for (const struct block *from = &blocks[functions[block->function].first_block];
         block->adds_edges_in && from < block; from++)
        count += (from + 1 == block ? next_counter(from) : 0) +
                 (from->taken == block - blocks ? taken_counter(from) : 0);
    if (block->adds_edges_out)
        count += (block->counts_next ? next_counter(block) : count_of(block + 1)) +
                 (block->counts_taken ? taken_counter(block) : count_of(&blocks[block->taken]));
    return count;
}

static void require_blocks(const struct function *function, const struct counted_block *read)
{
    for (uint32_t i = 0; i < function->block_count; i++) {
        const struct block *block = &blocks[function->first_block + i];
        assert_int_equal(read[i].address, block->start);
        assert_int_equal(read[i].size, block->end - block->start);
        assert_int_equal(read[i].function, functions[function->owner].start);
        assert_int_equal(read[i].ends_in_call, block->last_kind == KIND_CALL);
        assert_int_equal(read[i].count, count_of(block));
    }
}

static uint64_t entries_of(const struct function *function)
{
    if (function->is_split_part || function->refusal)
        return 0;
    return function->entry_counter == NOWHERE ? count_of(&blocks[function->first_block])
                                              : run_count * counters[function->entry_counter];
}

static void require_read_as_written(void)
{
    struct counts counts;
    counts_read(&counts, own_recording_open());
    assert_int_equal(counts.modules->len, 1);
    const struct module_counts *module = g_ptr_array_index(counts.modules, 0);
    assert_int_equal(module->functions->len, FUNCTION_COUNT);
    size_t block_count = 0;
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        const struct counted_function *read = &g_array_index(module->functions, struct counted_function, i);
        const char *refusal = refusal_text(functions[functions[i].owner].refusal);
        assert_int_equal(read->address, functions[i].start);
        assert_int_equal(read->size, functions[i].end - functions[i].start);
        assert_int_equal(read->is_split_part, functions[i].is_split_part);
        assert_int_equal(read->entries, entries_of(&functions[i]));
        assert_int_equal(g_strcmp0(read->not_measured, refusal), 0);
        if (!refusal) {
            require_blocks(&functions[i], &g_array_index(module->blocks, struct counted_block, block_count));
            block_count += functions[i].block_count;
        }
    }
    assert_int_equal(module->blocks->len, block_count);
    counts_deinit(&counts);
}

static void *run(void *unused)
{
    counters_attach();
    uint64_t *area = (uint64_t *)(area_register_get() + layout->counters);
    for (uint32_t i = 0; i < program.counter_count; i++)
        area[i] += counters[i];
    run_count++;
    return unused;
}

static int publish_program(void **state)
{
    if (own_recording_start(state) != 0 || counters_start() != REFUSAL_NONE)
        return -1;
    /* At address 0 of its file, whether or not this program is position-independent. */
    static struct loaded_module module;
    module = *modules_find((uintptr_t)publish_program);
    module.bias = module.start;
    program.module = &module;
    while (program.functions.count < FUNCTION_COUNT)
        add_function();
    struct layout *prepared = layout_prepare(&program, &module);
    layouts_publish(prepared, program.refusal);
    layout = prepared;
    return 0;
}

static void test_layout_in_many_pieces_before_anything_ran(UNUSED_STATE)
{
    assert_true(layout->bytes.count > 20 * LAYOUT_PIECE_SIZE);
    require_read_as_written();
}

static void test_counts_are_the_sums_of_their_terms(UNUSED_STATE)
{
    run(NULL);
    require_read_as_written();
}

static void test_threads_add_up(UNUSED_STATE)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run, NULL);
        pthread_join(thread, NULL);
    }
    require_read_as_written();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_layout_in_many_pieces_before_anything_ran),
        cmocka_unit_test(test_counts_are_the_sums_of_their_terms),
        cmocka_unit_test(test_threads_add_up),
    };
    return cmocka_run_group_tests(tests, publish_program, own_recording_remove);
}
