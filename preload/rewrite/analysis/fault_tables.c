/* Tables in which a signal handler looks up the faulting instruction, to learn where to go on: the kernel's
 * __ex_table, as programs copy it. An entry starts with two addresses of code, either whole or as 32-bit
 * distances from themselves. Unlike a switch's table, it is read by another function than it leads into. */
#include "preload/rewrite/analysis/analysis.h"

enum { MOST_WORDS_BETWEEN_ENTRIES = 3 };

/* The offset of the code that a word of 4 or 8 bytes names, or NOWHERE. */
static uint32_t read_word(const struct program *program, uintptr_t address, size_t width)
{
    if (address % width || !module_segment_of(program->module, address, width))
        return NOWHERE;
    uintptr_t value = address + read_int32((const uint8_t *)address);
    if (width == sizeof value)
        memcpy(&value, (const void *)address, sizeof value);
    uint32_t offset = program_offset(program, value);
    return offset != NOWHERE && program_has_code(program, offset, 1) ? offset : NOWHERE;
}

/* The function of the faulting instruction, or NULL. Two functions' own addresses are no entry. */
static struct function *read_entry(const struct program *program, uintptr_t address, size_t width)
{
    uint32_t fault = read_word(program, address, width);
    struct function *holder = program_function_at(program, fault);
    uint32_t resume = holder ? read_word(program, address + width, width) : NOWHERE;
    if (resume == NOWHERE)
        return NULL;
    const struct function *resumed = program_function_at(program, resume);
    bool is_inside = resumed ? resume != resumed->start : !(program->marks[resume] & MARK_CALLED);
    return fault != holder->start || (is_inside && (resumed == holder || width == sizeof(int32_t))) ? holder
                                                                                                    : NULL;
}

void fault_tables_note_address(struct program *program, uint32_t user, uintptr_t address)
{
    if (address % sizeof(int32_t) || address < program->module->start || address >= program->module->end ||
        program_function_at(program, program_offset(program, address)))
        return;
    for (uint32_t width = sizeof(int32_t); width <= sizeof(uintptr_t); width *= 2)
        if (read_entry(program, address, width))
            LIST_ADD(program->address_tables, address, user, width);
}

static bool is_own_table(struct program *program, const struct address_table *table, struct function *holder)
{
    const struct function *leader = groups_leader(program, holder);
    uint32_t offset = program_offset(program, table->start);
    if (offset != NOWHERE && program->marks[offset] & MARK_CASE)
        return true;
    if (groups_leader(program, &program->functions.items[table->user]) == leader)
        return true;
    FOR_EACH(other, program->address_tables)
    if (other->start == table->start &&
        groups_leader(program, &program->functions.items[other->user]) == leader)
        return true;
    return false;
}

/* Nothing gives its length. It ends where other data is known to start, or where entries cease. */
static void refuse_entries(struct program *program, const struct address_table *table)
{
    uintptr_t address = table->start;
    for (unsigned misses = 0; misses <= MOST_WORDS_BETWEEN_ENTRIES;) {
        struct function *holder = read_entry(program, address, table->width);
        if (holder && (program->marks[read_word(program, address, table->width)] & MARK_INSTRUCTION ||
                       (program->is_on_demand && holder->progress != FUNCTION_SCANNED))) {
            program->has_fault_table = true;
            function_refuse(holder, REFUSAL_LOOKED_UP);
            misses = 0;
        } else if (address == table->start) {
            return;
        } else {
            misses++;
        }
        address += table->width;
        uint32_t offset = program_offset(program, address);
        if (address == (uintptr_t)program->module->unwind_index ||
            (offset != NOWHERE && program->marks[offset] & MARK_CASE))
            return;
    }
}

void fault_tables_find(struct program *program)
{
    FOR_EACH(table, program->address_tables)
    if (!is_own_table(program, table, read_entry(program, table->start, table->width)))
        refuse_entries(program, table);
}
