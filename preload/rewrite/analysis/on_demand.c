#include "preload/rewrite/analysis/on_demand.h"

static struct function *numbered(const struct program *program, uint32_t number)
{
    return &program->functions.items[number];
}

static void index_references(struct on_demand *analysis)
{
    struct program *program = &analysis->program;
    if (!LIST_RESERVE(analysis->first_from_data, program->functions.count))
        return;
    memset(analysis->first_from_data.items, 0xff, program->functions.count * sizeof(uint32_t));
    FOR_EACH(reference, program->references)
    {
        uint32_t *first = &analysis->first_from_data.items[reference->to];
        LIST_ADD(analysis->from_data, *first, reference->to, reference->target, reference->kind);
        *first = analysis->from_data.count - 1;
    }
    program->references.count = 0;
}

static bool is_sound(struct on_demand *analysis)
{
    if (analysis->from_data.memory.failed || analysis->first_from_data.memory.failed ||
        analysis->late_refusals.memory.failed)
        analysis->program.refusal = REFUSAL_NO_MEMORY;
    return program_is_sound(&analysis->program);
}

bool on_demand_begin(struct on_demand *analysis)
{
    static void (*const steps[])(struct program *) = {unwind_table_read_functions, analysis_refuse_sanitizer,
                                                      scan_data, probe_points_find};
    struct program *program = &analysis->program;
    program->is_on_demand = true;
    program->first_taken = NOWHERE;
    for (size_t i = 0; i < sizeof steps / sizeof *steps && program_is_sound(program); i++)
        steps[i](program);
    if (program_is_sound(program))
        index_references(analysis);
    return is_sound(analysis);
}

void on_demand_deinit(struct on_demand *analysis)
{
    program_deinit(&analysis->program);
    LIST_FREE(analysis->from_data);
    LIST_FREE(analysis->first_from_data);
    LIST_FREE(analysis->late_refusals);
}

#define FOR_EACH_FROM_DATA(item, analysis, function)                                                         \
    for (uint32_t item = (analysis)->first_from_data.items[function_number(&(analysis)->program, function)]; \
         (item) != NOWHERE; (item) = (analysis)->from_data.items[item].from)

bool on_demand_is_urgent(const struct on_demand *analysis, const struct function *function)
{
    FOR_EACH_FROM_DATA(index, analysis, function)
    {
        enum reference_kind kind = analysis->from_data.items[index].kind;
        if (kind == REFERENCE_EXPORT || (kind == REFERENCE_ADDRESS && !function->is_split_part))
            return true;
    }
    return function->refusal;
}

/* The list stays in order of offset, as blocks must. */
static void take(struct program *program, struct function *function)
{
    if (!function || function->progress != FUNCTION_WAITING)
        return;
    uint32_t number = function_number(program, function), *link = &program->first_taken;
    while (*link < number)
        link = &numbered(program, *link)->next_taken;
    function->next_taken = *link;
    function->progress = FUNCTION_TAKEN;
    *link = number;
}

/* What `from` does with `to` is understood only if both are analysed together. */
static void tie(struct on_demand *analysis, struct function *from, struct function *to, enum refusal refusal)
{
    take(&analysis->program, to);
    if (to->progress != FUNCTION_DONE)
        return;
    LIST_ADD(analysis->late_refusals, function_number(&analysis->program, to), refusal);
    if (from)
        function_refuse(from, refusal);
}

static void follow_reference(struct on_demand *analysis, struct function *from, struct reference reference)
{
    struct function *to = numbered(&analysis->program, reference.to);
    bool is_inside = reference.target != to->start;
    if (reference.kind != REFERENCE_GUESS &&
        (is_inside || (to->is_split_part && to->progress != FUNCTION_DONE)))
        tie(analysis, reference.kind <= REFERENCE_BRANCH ? from : NULL, to, REFUSAL_ENTERED_INSIDE);
}

/* Calls and reads leave no reference, only a mark or a refusal. */
static void follow_operands(struct on_demand *analysis, const struct function *function)
{
    struct program *program = &analysis->program;
    const struct instruction *instruction = program->instructions.items + function->first_instruction;
    for (uint32_t offset = function->start;
         instruction < program->instructions.items + program->instructions.count;
         offset += instruction++->size) {
        if (instruction->kind != KIND_CALL && instruction->operand != OPERAND_MEMORY)
            continue;
        uint32_t target = offset + (uint32_t)instruction_distance(*instruction, program->code + offset);
        struct function *holder = program_function_at(program, target);
        if (holder && (holder->refusal || target != holder->start))
            tie(analysis, NULL, holder, holder->refusal ? holder->refusal : REFUSAL_ENTERED_INSIDE);
    }
}

static void scan(struct on_demand *analysis, struct function *function)
{
    struct program *program = &analysis->program;
    uint32_t first_reference = program->references.count;
    function->progress = FUNCTION_SCANNED;
    program_reveal(program, function->start, function->end - function->start + LARGEST_ALIGNMENT);
    take(program, unwind_table_link(program, function));
    scan_function(program, function);
    if (program->refusal)
        return;
    follow_operands(analysis, function);
    for (uint32_t i = first_reference; i < program->references.count; i++)
        follow_reference(analysis, function, program->references.items[i]);
    FOR_EACH_FROM_DATA(index, analysis, function)
    {
        const struct reference *reference = &analysis->from_data.items[index];
        LIST_ADD(program->references, NOWHERE, reference->to, reference->target, reference->kind);
    }
}

static struct function *find_unscanned(struct program *program)
{
    FOR_EACH_FUNCTION(function, program)
    if (function->progress == FUNCTION_TAKEN)
        return function;
    return NULL;
}

static void drop_outward_references(struct program *program)
{
    uint32_t kept = 0;
    FOR_EACH(reference, program->references)
    if (numbered(program, reference->to)->progress == FUNCTION_SCANNED)
        program->references.items[kept++] = *reference;
    program->references.count = kept;
}

static void follow_fault_tables(struct on_demand *analysis)
{
    FOR_EACH(function, analysis->program.functions)
    if (function->refusal == REFUSAL_LOOKED_UP && function->progress == FUNCTION_DONE)
        tie(analysis, NULL, function, REFUSAL_LOOKED_UP);
    analysis->program.has_fault_table = false;
}

bool on_demand_analyse(struct on_demand *analysis, struct function *function)
{
    /* Without fault_handlers_find: an instruction that can fault stays where it is. */
    static void (*const steps[])(struct program *) = {
        drop_outward_references, groups_join,   jump_tables_find, label_tables_find,
        fault_tables_find,       groups_finish, blocks_build,     probe_points_keep};
    struct program *program = &analysis->program;
    take(program, function);
    while (is_sound(analysis) && (function = find_unscanned(program)))
        scan(analysis, function);
    for (size_t i = 0; i < sizeof steps / sizeof *steps && is_sound(analysis); i++)
        steps[i](program);
    if (program->has_fault_table)
        follow_fault_tables(analysis);
    return is_sound(analysis);
}

static void clear_blocks(struct program *program, struct function *function)
{
    uint32_t first = function->start / BLOCK_INDEX_GRAIN, last = (function->end - 1) / BLOCK_INDEX_GRAIN;
    memset(program->block_index + first, 0, (last + 1 - first) * sizeof *program->block_index);
    function->block_count = 0;
}

void on_demand_forget(struct on_demand *analysis)
{
    struct program *program = &analysis->program;
    FOR_EACH_FUNCTION(function, program)
    {
        clear_blocks(program, function);
        program->marks[function->start] &= MARK_CALLED | MARK_REFERRED;
        memset(program->marks + function->start + 1, 0, function->end - function->start - 1);
        function->progress = FUNCTION_DONE;
    }
    program->instructions.count = program->references.count = program->tables.count = 0;
    program->address_tables.count = program->blocks.count = analysis->late_refusals.count = 0;
    program->first_taken = NOWHERE;
}

/* A list may have been on the move, so its memory is not touched again. */
#define DROP(list) ((list) = (__typeof__(list)){0})

void on_demand_abandon(struct on_demand *analysis)
{
    struct program *program = &analysis->program;
    FOR_EACH(function, program->functions)
    {
        if (function->progress != FUNCTION_TAKEN && function->progress != FUNCTION_SCANNED)
            continue;
        clear_blocks(program, function);
        for (uint32_t offset = function->start; offset < function->end + LARGEST_ALIGNMENT; offset++)
            program->marks[offset] &= ~MARK_FREE;
        function->progress = FUNCTION_WAITING;
        function->owner = function_number(program, function);
        function->next_part = NOWHERE;
    }
    program->first_taken = NOWHERE;
    DROP(program->cache.entries);
    DROP(program->instructions);
    DROP(program->references);
    DROP(program->tables);
    DROP(program->address_tables);
    DROP(program->blocks);
    DROP(analysis->late_refusals);
}
