/* Finds the tables of switch statements in position-independent code: 32-bit offsets from the table's start.
 * Nothing gives a table's length, so each entry is judged. One that is certain will be changed to lead to the
 * copy. One that is only likely is left alone, and its target gets a jump to the copy, which does no harm if
 * the entry was other data. Tables of whole addresses are found with all other addresses, by scan_data. */
#include "preload/rewrite/analysis/analysis.h"

static bool are_neighbours(const struct function *a, const struct function *b)
{
    return a->unwind_entry_end == b->unwind_entry || b->unwind_entry_end == a->unwind_entry;
}

/* A cold part that only the table leads to is not in the group yet, but its unwind entry comes next. */
static bool belongs_with(struct program *program, struct function *user, struct function *holder,
                         uint32_t target)
{
    if (groups_leader(program, user) == groups_leader(program, holder))
        return true;
    if (are_neighbours(user, holder) && holder->is_split_part)
        return true;
    return user->unwind_entry_end == holder->unwind_entry && holder->start < user->start &&
           !(program->marks[holder->start] & (MARK_CALLED | MARK_REFERRED)) && target >= holder->start;
}

/* A case that cannot be reached is a label at the very end of the function, or in an empty cold part. */
static bool is_unreachable_case(struct program *program, uint32_t target)
{
    const struct function *holder = program_function_at(program, target);
    const struct function *before = program_function_at(program, target - 1);
    return (holder && holder->start == target) || (before && before->end == target);
}

static uint32_t group_registers(struct program *program, struct function *user)
{
    return groups_leader(program, user)->table_registers;
}

static void read_table(struct program *program, struct jump_table *table)
{
    struct function *user = &program->functions.items[table->function];
    const uint8_t *start = program->base + table->start;
    bool is_certain = group_registers(program, user) & 1U << table->base_register;
    for (uint32_t offset = table->start;
         module_segment_of(program->module, (uintptr_t)program->base + offset, 4); offset += 4) {
        uint8_t marks = offset > table->start ? program->marks[offset] : 0;
        if (marks & MARK_CASE)
            return;
        is_certain &= !(marks & MARK_REFERRED);
        uint32_t target = program_offset(program, (uintptr_t)start + read_int32(program->base + offset));
        struct function *holder = program_function_at(program, target);
        if (holder && program->marks[target] & MARK_INSTRUCTION &&
            belongs_with(program, user, holder, target)) {
            program->marks[target] |= is_certain ? MARK_CASE : MARK_LABEL;
            user->has_cases = user->has_table = true;
            if (holder != user)
                program_refer(program, table->function, target, REFERENCE_BRANCH);
        } else if (target == NOWHERE || !is_unreachable_case(program, target)) {
            return;
        }
        table->redirected += is_certain;
    }
}

static bool is_used_as_table(struct program *program, const struct jump_table *table)
{
    struct function *user = &program->functions.items[table->function];
    const uint8_t *start = program->base + table->start;
    uint32_t target = program_offset(program, (uintptr_t)start + read_int32(start));
    return groups_leader(program, user)->jumps_indirectly &&
           (is_unreachable_case(program, target) ||
            (program->marks[target] & MARK_INSTRUCTION &&
             belongs_with(program, user, program_function_at(program, target), target)));
}

/* A table that several instructions refer to is read once, as a certain one if any of them allows it. */
static void read_tables(struct program *program, bool certain)
{
    FOR_EACH(table, program->tables)
    {
        struct function *user = &program->functions.items[table->function];
        uint8_t *marks = &program->marks[table->start];
        if ((*marks & (MARK_CASE | MARK_LEADER)) != MARK_CASE || !is_used_as_table(program, table) ||
            certain != (group_registers(program, user) >> table->base_register & 1))
            continue;
        *marks |= MARK_LEADER;
        read_table(program, table);
    }
}

void jump_tables_find(struct program *program)
{
    FOR_EACH(table, program->tables)
    if (is_used_as_table(program, table))
        program->marks[table->start] |= MARK_CASE;
    read_tables(program, true);
    read_tables(program, false);
    groups_join(program);
}
