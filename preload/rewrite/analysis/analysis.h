/* Finds a module's functions and blocks, and every way into them, from its code and unwind table alone. */
#ifndef PRELOAD_REWRITE_ANALYSIS_ANALYSIS_H
#define PRELOAD_REWRITE_ANALYSIS_ANALYSIS_H

#include "preload/rewrite/analysis/program.h"

/* Runs the steps below. False if the whole module is refused, or else if it is overdue: the next call goes on
 * from there. */
bool analysis_run(struct program *program);

/* The functions, and the landing pads of their exception tables. */
void unwind_table_read(struct program *program);

/* Its two halves. The second returns the range that may be this function's cold part, or NULL. */
void unwind_table_read_functions(struct program *program);
struct function *unwind_table_link(struct program *program, struct function *function);

void analysis_refuse_sanitizer(struct program *program);

/* The size of the function that starts at an address, or 0 if the table does not have it. */
size_t unwind_table_function_size(const struct loaded_module *module, uintptr_t start);

/* Marks each instruction, and notes what it refers to. */
void scan_code(struct program *program);
void scan_function(struct program *program, struct function *function);

/* Notes the addresses that the module's data and symbols hold. */
void scan_data(struct program *program);

/* Refuses a function and what it calls or jumps to directly, a few calls deep. */
void scan_refuse_with_callees(struct program *program, struct function *function, enum refusal refusal);

/* Refuses a restartable sequence, if the word at `address` is the start address in its descriptor. */
void restartable_note_word(struct program *program, uintptr_t address);

/* The same for a descriptor that is filled in at run time, if `user` takes an abort handler's address. */
void restartable_note_address(struct program *program, struct function *user, uint32_t target);

/* The first notes an address that a function takes. The second refuses the functions with an instruction
 * that a table at such an address lists. */
void fault_tables_note_address(struct program *program, uint32_t user, uintptr_t address);
void fault_tables_find(struct program *program);

/* Refuses the functions whose bounds a signal handler compares the instruction pointer with. */
void fault_handlers_find(struct program *program);

/* The first ends a block at each USDT probe point. The second has it run in place, or refuses its function.
 */
void probe_points_find(struct program *program);
void probe_points_keep(struct program *program);

/* Joins the functions that references tie together. May be called again after more were found. */
void groups_join(struct program *program);

/* The function that leads a group so far. */
struct function *groups_leader(struct program *program, struct function *function);

void jump_tables_find(struct program *program);
void label_tables_find(struct program *program);

/* Makes the groups final, marks their labels, and refuses those that can be entered in a way not understood.
 */
void groups_finish(struct program *program);

/* The first marks the functions that --functions leaves out, and refuses a module that has no other. The
 * second refuses the groups that need no copy. */
void left_out_mark(struct program *program);
void left_out_refuse(struct program *program);

/* Marks the left-out groups that are needed to see where a chosen function's tail call ends. */
void tail_neighbours_find(struct program *program);

/* Cuts the functions into blocks, links them, and finds which status flags are live. */
void blocks_build(struct program *program);

/* The end of the filling that follows a function and that nothing runs. */
uint32_t blocks_padding_end(struct program *program, const struct function *function);

/* Or in a tail call. */
bool block_ends_in_call(const struct program *program, const struct block *block);

/* The block that starts at an offset, or NULL. */
static inline struct block *blocks_find(const struct program *program, uint64_t offset)
{
    uint32_t number = offset < program->size ? program->block_index[offset / BLOCK_INDEX_GRAIN] : 0;
    for (; number && number <= program->blocks.count; number++) {
        struct block *block = &program->blocks.items[number - 1];
        if (block->start >= offset)
            return block->start == offset ? block : NULL;
    }
    return NULL;
}

/* Where a block's direct jump or call leads; it may be outside the module. */
int64_t block_target(const struct program *program, const struct block *block);

static inline bool block_is_entry(const struct program *program, const struct block *block)
{
    const struct function *function = block_function(program, block);
    return block->start == function->start && !function->is_split_part;
}

/* Whether control can come other than by a direct jump or by falling through, leaving entries aside. */
static inline bool block_is_resumed(const struct program *program, const struct block *block)
{
    return block->follows_call || program->marks[block->start] & (MARK_LABEL | MARK_CASE | MARK_LANDING);
}

/* Whether control comes to the block's start in the original code. */
static inline bool block_is_site(const struct program *program, const struct block *block)
{
    return block->follows_call || block_is_entry(program, block) ||
           program->marks[block->start] & (MARK_LABEL | MARK_LANDING);
}

#endif
