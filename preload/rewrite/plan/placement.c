/* Control comes back to the original code at entries, after calls, at landing pads and at labels. Each such
 * site needs a jump to the copy, and may change only bytes that will never run again. It gets the first of
 * these that fits:
 *
 *   5 free bytes   a long jump to the copy
 *   2 to 4         a short jump to an island: a long jump in five free bytes nearby
 *   1 or more      a punned jump (punned_jump.h)
 *
 * If none does, make_way frees more bytes or refuses the function, and all sites are planned again. */
#include "preload/rewrite/plan/plan.h"
#include "preload/rewrite/plan/punned_jump.h"

enum { NEARBY = 32, LONGEST_FOREIGN_PATCH = 16 };

static void set_free(struct program *program, uint32_t start, uint32_t end, bool is_free)
{
    typedef uint8_t run __attribute__((vector_size(16), aligned(1), may_alias));
    uint8_t *marks = program->marks, bit = is_free ? MARK_FREE : 0;
    size_t offset = start;
    for (; offset + sizeof(run) <= end; offset += sizeof(run))
        *(run *)&marks[offset] = (*(run *)&marks[offset] & (uint8_t)~MARK_FREE) | bit;
    for (; offset < end; offset++)
        marks[offset] = (marks[offset] & ~MARK_FREE) | bit;
}

/* Counted at its end, a block that faults would seem not to have run. */
static bool can_stay(const struct program *program, const struct block *block)
{
    return block->last_kind == KIND_CALL && block->call_form != CALL_EMULATED && block->follows_call &&
           !block->bracket && !block[-1].has_return_hook && !(program->counts && block->may_fault) &&
           !(program->marks[block->start] & MARK_LANDING);
}

/* A patcher may save such a function's first bytes before we can give it back, and later run them. They
 * should be a long jump, and hold no island. */
static bool may_be_patched(const struct program *program, const struct function *function)
{
    return program->may_patch_code && !function->is_split_part &&
           program->marks[function->start] & MARK_REFERRED;
}

static void place_call(struct program *program, struct block *block)
{
    uint32_t call = block->end - block->last_size;
    const struct site *last = program->sites.count ? &program->sites.items[program->sites.count - 1] : NULL;
    const struct function *function = block_function(program, block);
    if ((last && call - last->offset < SHORT_JUMP_SIZE) ||
        (may_be_patched(program, function) && call - function->start < LONG_JUMP_SIZE))
        block->call_form = CALL_EMULATED;
    if (block->call_form == CALL_IN_PLACE)
        set_free(program, call, block->end, false);
}

static void find_sites(struct program *program, struct function *function)
{
    function->has_made_way = false;
    if (!function->padding_end)
        function->padding_end = blocks_padding_end(program, function);
    set_free(program, function->start, function->padding_end, true);
    FOR_EACH_BLOCK(block, program, function)
    {
        if (can_stay(program, block)) {
            block->call_form = CALL_STAYS;
            set_free(program, block->start, block->end, false);
            continue;
        }
        if (block->call_form == CALL_STAYS)
            block->call_form = CALL_IN_PLACE;
        if (block_is_site(program, block)) {
            LIST_ADD(program->sites, .offset = block->start,
                     .block = (uint32_t)(block - program->blocks.items), .island = NOWHERE);
            set_free(program, block->start, block->start + 1, false);
        }
        if (kind_is_call(block->last_kind))
            place_call(program, block);
        if (block->ends_in_probe)
            set_free(program, block->end - block->last_size, block->end, false);
    }
}

static void measure_free_size(struct program *program, struct site *site)
{
    for (site->free_size = 1;
         site->free_size < LONG_JUMP_SIZE && program->marks[site->offset + site->free_size] & MARK_FREE;)
        site->free_size++;
}

static bool find_island(struct program *program, struct site *site)
{
    uint32_t from = site->offset + SHORT_JUMP_SIZE, run = 0;
    uint32_t offset = from > -INT8_MIN ? from + INT8_MIN : 0;
    for (; offset < from + INT8_MAX + LONG_JUMP_SIZE; offset++) {
        run = program->marks[offset] & MARK_FREE ? run + 1 : 0;
        if (run == LONG_JUMP_SIZE) {
            site->island = offset + 1 - LONG_JUMP_SIZE;
            set_free(program, site->island, offset + 1, false);
            return true;
        }
    }
    return false;
}

static void find_islands(struct program *program, bool chooses_first)
{
    FOR_EACH(site, program->sites)
    if (site->free_size < LONG_JUMP_SIZE &&
        program->blocks.items[site->block].chooses_island_first == chooses_first)
        site->wants_punned_jump = site->free_size < SHORT_JUMP_SIZE || !find_island(program, site);
}

/* Lets a site choose its island before the others do; or else frees the bytes of the calls near a site. If
 * there are none left, its function is given up. */
static void make_way(struct program *program, const struct site *site)
{
    struct block *own = &program->blocks.items[site->block];
    struct function *function = block_function(program, own);
    if (site->free_size >= SHORT_JUMP_SIZE && !own->chooses_island_first)
        function->has_made_way = own->chooses_island_first = true;
    if (function->has_made_way)
        return;
    FOR_EACH_BLOCK(block, program, function)
    {
        if (kind_is_call(block->last_kind) && block->call_form != CALL_EMULATED &&
            block->end + NEARBY > site->offset && block->start < site->offset + NEARBY) {
            block->call_form = CALL_EMULATED;
            function->has_made_way = true;
        }
    }
    if (!function->has_made_way)
        function_refuse(function_owner(program, function), REFUSAL_NO_ROOM);
}

/* A site that overlaps a punned jump gets one too if it can: its bytes are then known, and well chosen.
 */
static bool plan_punned_jumps(struct program *program)
{
    uint32_t overlapped = 0;
    FOR_EACH(site, program->sites)
    {
        site->wants_punned_jump |= site->offset < overlapped;
        if (site->wants_punned_jump)
            overlapped = site->offset + LONG_JUMP_SIZE;
    }
    bool succeeded = true;
    for (uint32_t i = program->sites.count; i-- > 0;) {
        struct site *site = &program->sites.items[i];
        if (site->wants_punned_jump && !punned_jump_plan(program, site) && site->island == NOWHERE &&
            site->free_size < LONG_JUMP_SIZE) {
            make_way(program, site);
            succeeded = false;
        }
    }
    return succeeded;
}

static bool try_placement(struct program *program)
{
    brackets_plan(program);
    FOR_EACH(function, program->functions)
    if (function_is_rewritten(program, function))
        find_sites(program, function);
    FOR_EACH(site, program->sites)
    measure_free_size(program, site);
    /* All five bytes, whoever has them: no island may change what a punned jump overlaps. */
    FOR_EACH(site, program->sites)
    set_free(program, site->offset, site->offset + LONG_JUMP_SIZE, false);
    FOR_EACH(function, program->functions)
    if (may_be_patched(program, function) && function->end - function->start >= LONGEST_FOREIGN_PATCH)
        set_free(program, function->start, function->start + LONGEST_FOREIGN_PATCH, false);
    find_islands(program, true);
    find_islands(program, false);
    return plan_punned_jumps(program);
}

void placement_plan(struct program *program)
{
    while (!try_placement(program) && program_is_sound(program)) {
        const struct function *functions = program->functions.items;
        set_free(program, functions[0].start, functions[program->functions.count - 1].end + LARGEST_ALIGNMENT,
                 false);
        program->sites.count = 0;
        punned_jumps_forget(program);
    }
}
