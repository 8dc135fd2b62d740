/* Everything that is learnt about one module while it is rewritten. An offset counts from the module's
 * start. The steps only read the module; nothing in it changes before patches_apply. */
#ifndef PRELOAD_REWRITE_ANALYSIS_PROGRAM_H
#define PRELOAD_REWRITE_ANALYSIS_PROGRAM_H

#include "preload/rewrite/instructions/instruction.h"
#include "recorder/format/coverage_records.h"
#include "recorder/modules/modules.h"

#define NOWHERE UINT32_MAX

enum { OFFSET_BITS = 29, BLOCK_INDEX_GRAIN = 32, LARGEST_ALIGNMENT = 64 };

/* One set of these for each byte of code and of read-only data. */
enum byte_mark {
    MARK_INSTRUCTION = 1 << 0,
    MARK_LEADER = 1 << 1,  /* a block starts here */
    MARK_LABEL = 1 << 2,   /* its original address is known to the program, so a jump to the copy goes here */
    MARK_CASE = 1 << 3,    /* a jump table leads here; in data, one starts here */
    MARK_LANDING = 1 << 4, /* an exception lands here */
    MARK_CALLED = 1 << 5,
    MARK_REFERRED = 1 << 6, /* its address is taken */
    MARK_FREE = 1 << 7,     /* it will never run again, and holds no patch yet */
};

/* How far the analysis on demand has come with a function. */
enum function_progress { FUNCTION_WAITING, FUNCTION_TAKEN, FUNCTION_SCANNED, FUNCTION_DONE };

/* One range of the unwind table. Ranges that jump into each other form a group, which is rewritten or left
 * alone as a whole. Once groups are formed, what is said of a group is in its owner. */
struct function {
    uint32_t start, end;
    uint32_t padding_end; /* kept between the attempts at placing the sites; 0 before the first */
    uint32_t unwind_entry, unwind_entry_end;
    uint32_t owner;      /* the function that leads its group */
    uint32_t next_part;  /* a list through the group, from its owner */
    uint32_t next_taken; /* a list through those that are being analysed on demand */
    uint32_t first_instruction;
    uint32_t first_block, block_count;
    uint32_t entry_counter;   /* NOWHERE if its first block counts the entries */
    uint32_t copy;            /* where rewritten callers enter; others enter ENTRY_CHECK_SIZE before */
    uint16_t table_registers; /* those that were added to give the target of a jump */
    uint8_t refusal;
    uint8_t progress;   /* enum function_progress */
    uint8_t case_flags; /* live after an indirect jump */
    bool is_split_part : 1;
    bool is_given_back : 1; /* its probes were taken out for good */
    bool is_outermost : 1;  /* _start: it has no return address */
    bool jumps_indirectly : 1;
    bool has_cases : 1; /* labels or jump tables */
    bool has_table : 1;
    bool is_optimised : 1; /* for certain; its edges are not counted */
    bool has_made_way : 1; /* in this attempt at placing the sites */
    bool is_left_out : 1;  /* by --functions: if it is copied all the same, its calls are not recorded */
    bool catches : 1;      /* one of its landing pads has a handler */
    /* Of tail calls into code that is not measured: see plan/brackets.c and tail_neighbours.c. */
    bool may_leave_open : 1;  /* a call of it may return with some call still open */
    bool jumps_out : 1;       /* the same, as far as it is known before the plan */
    bool continues_calls : 1; /* it is left out, but a chosen function jumps to it */
    bool checks_returns : 1;  /* it is left out, but calls one that jumps out */
    bool gives_room : 1;      /* its original bytes may hold an island for a chosen neighbour */
    bool takes_label : 1;     /* its code computes the address of a label */
};

enum reference_kind {
    REFERENCE_JUMP,
    REFERENCE_BRANCH,  /* a conditional jump, a case or a landing pad */
    REFERENCE_ADDRESS, /* computed by code, or held in relocated data */
    REFERENCE_GUESS,   /* a number that may be an address */
    REFERENCE_EXPORT,
};

struct reference {
    uint32_t from, to; /* functions; `from` is NOWHERE for data */
    uint32_t target;
    enum reference_kind kind;
};

/* Read-only data whose address a function computes. It may be a table of offsets from itself. */
struct jump_table {
    uint32_t start, function;
    uint32_t base_register;
    uint32_t redirected; /* so many entries are certain, and will lead to the copy */
};

/* Data whose address a function computes, and that starts with two addresses of code. */
struct address_table {
    uintptr_t start;
    uint32_t user;
    uint32_t width; /* of each address, in bytes */
};

enum call_form {
    CALL_IN_PLACE, /* the copy jumps back to the original call */
    CALL_STAYS,    /* the whole block runs in place, and is counted on the way to the callee */
    CALL_EMULATED, /* a patch needs its bytes: the copy pushes the original return address */
};

/* The hook before a block's call or jump. */
enum bracket {
    BRACKET_NONE,
    BRACKET_PAIR, /* a library call, with an exit hook where it returns */
    BRACKET_OPEN, /* perhaps a library call, which a check ends */
    BRACKET_TAIL, /* a tail call, perhaps into code that is not measured */
};

/* A slot of the GOT. */
struct import {
    const char *name; /* NULL if it has no symbol */
    uintptr_t key;    /* of its library function; 0 if calls of it are no library calls */
    uintptr_t entry;  /* if it may be measured; 0 where that is not known */
    bool is_resolved, may_be_measured, returns_twice;
    bool is_instrumentation; /* the compiler's or ours, and no call that anybody wrote */
};

struct provider {
    const struct loaded_module *module;
    bool is_selected;
};

struct block {
    uint32_t start, end;
    uint32_t function;
    uint32_t taken;   /* the block of its group that it jumps to, or NOWHERE */
    uint32_t counter; /* NOWHERE if it has none */
    uint32_t copy;
    uint32_t edge_counter; /* the first of its condition's edges */
    uint32_t first_case;   /* if its way is WAY_TABLE */
    uint8_t last_size, last_kind;
    uint8_t reads : 2, kills : 2, live : 2; /* enum status_flags; `live` at its start */
    uint8_t predecessors : 2;               /* direct ones in its group; 2 stands for more too */
    uint8_t way : 3;                        /* enum flow_way */
    uint8_t tables : 2;                     /* the switches that lead here; 2 stands for more too */
    uint8_t call_form : 2;
    uint8_t bracket : 2;
    bool has_return_hook : 1; /* its call returns to a hook, and not straight to the next block */
    bool may_fault : 1;
    bool is_relative : 1; /* an instruction before the last refers to memory by its distance */
    bool has_next : 1;    /* it falls or returns into the next block */
    bool follows_call : 1;
    bool chooses_island_first : 1;
    bool ends_in_probe : 1; /* a USDT probe point, which runs in place */
    bool adds_target : 1;   /* it ends in a jump to the sum of two registers */
    /* Which edges of its condition have a counter. */
    bool counts_next : 1, counts_taken : 1;
    bool has_counted_way_in : 1, has_other_way_in : 1;
    bool adds_edges_in : 1, adds_edges_out : 1; /* enum layout_flow_flag */
};

/* From the jump of a switch to one of the blocks that its table names. */
struct case_edge {
    uint32_t from, to; /* blocks */
    uint32_t counter;  /* NOWHERE if it has none */
    uint32_t copy;     /* where the table leads if it has one */
    uint32_t
        table; /* among the program's `tables`; NOWHERE for one of whole addresses, which stays as it is */
};

/* A point in the original code from which a jump leads to the copy. */
struct site {
    uint32_t offset, block;
    uint32_t island;   /* a short jump goes on from there, or NOWHERE */
    uint8_t free_size; /* how many bytes it may change, up to a long jump's */
    bool wants_punned_jump;
    int32_t punned_distance; /* if not 0, a long jump with this operand leads to a trampoline */
};

struct trampoline_page {
    uint8_t *address;
};

/* A whole address in the copy, which must be corrected if another process uses that. */
struct held_address {
    uint32_t copy;
    uint32_t import; /* whose entry it is; NOWHERE for an address in the module */
};

struct program {
    const struct loaded_module *module;
    uint8_t *base;
    /* Where instructions are read. If the module holds probes, a copy that `reveal` fills in as it was built.
     */
    const uint8_t *code;
    void (*reveal)(const struct program *program, uint32_t offset, uint32_t size);
    bool is_on_demand;
    bool has_fault_table; /* one was found, which may list functions that are not being analysed */
    uint32_t first_taken;
    uint32_t size; /* up to the end of its last read-only segment */
    bool counts, traces_calls, traces_library_calls;
    bool bounds_waits; /* at each entry and exit, as what is left out may wait in library calls unseen */
    bool is_for_cache; /* other processes are to use its copy */
    bool has_slot_probes;
    _Atomic uint32_t *slot_words; /* for those: one for each function, after the copy */
    bool may_handle_faults;       /* it imports sigaction */
    bool may_patch_code;          /* it imports mprotect */
    uint64_t deadline; /* if not 0, analysis_run returns at about this time, on the monotonic clock */
    uint32_t steps_done, functions_scanned;
    enum refusal refusal;
    struct instruction_cache cache;
    uint8_t *marks;
    uint32_t *block_index; /* for each BLOCK_INDEX_GRAIN bytes, the first block in them, from 1 */
    uint32_t counter_count;
    uint32_t copy_size;                    /* as written */
    LIST(struct function) functions;       /* by offset */
    LIST(struct instruction) instructions; /* by offset */
    LIST(struct reference) references;
    LIST(struct jump_table) tables;
    LIST(struct address_table) address_tables;
    LIST(uint32_t) probe_points;
    LIST(struct block) blocks;    /* by offset */
    LIST(struct case_edge) cases; /* by `from` */
    LIST(struct site) sites;      /* by offset */
    LIST(struct trampoline_page) trampoline_pages;
    LIST(struct held_address) held_addresses;
    uintptr_t first_import;      /* its address; 0 until they have been read */
    LIST(struct import) imports; /* one for each word from there on */
    LIST(struct provider) providers;
};

/* Sets `refusal` if it fails. Call program_deinit in either case. */
void program_init(struct program *program, const struct loaded_module *module);
void program_deinit(struct program *program);

/* Whether the module can still be rewritten: it was not refused, and no list has lost an item. */
bool program_is_sound(struct program *program);

bool program_is_overdue(const struct program *program);

/* A library's counters then have the same offset in all programs that load the same large libraries. */
static inline bool program_counts_at_end(const struct program *program)
{
    return program->is_for_cache && !program->module->is_executable;
}

/* NOWHERE if the address is not within `size`. */
static inline uint32_t program_offset(const struct program *program, uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)program->base;
    return offset < program->size ? (uint32_t)offset : NOWHERE;
}

/* Whether all of these bytes are in an executable segment. */
bool program_has_code(const struct program *program, uint32_t offset, size_t size);

/* The function that holds an offset, or NULL. */
struct function *program_function_at(const struct program *program, uint32_t offset);

/* Notes that a function, or with NOWHERE the module's data, refers to an offset outside itself. */
void program_refer(struct program *program, uint32_t from, uint32_t target, enum reference_kind kind);

static inline uint32_t function_number(const struct program *program, const struct function *function)
{
    return (uint32_t)(function - program->functions.items);
}

static inline struct function *function_owner(const struct program *program, const struct function *function)
{
    return &program->functions.items[function->owner];
}

static inline bool function_is_rewritten(const struct program *program, const struct function *function)
{
    return !function_owner(program, function)->refusal;
}

static inline bool function_has_hooks(const struct program *program, const struct function *function)
{
    const struct function *owner = function_owner(program, function);
    return program->traces_calls && !owner->is_outermost && !owner->is_left_out;
}

/* The first reason stands. */
static inline void function_refuse(struct function *function, enum refusal refusal)
{
    if (!function->refusal)
        function->refusal = refusal;
}

static inline struct function *block_function(const struct program *program, const struct block *block)
{
    return &program->functions.items[block->function];
}

/* Comes before reading code outside the functions that are being analysed. */
static inline void program_reveal(const struct program *program, uint32_t offset, uint32_t size)
{
    if (program->reveal)
        program->reveal(program, offset, size);
}

/* What a relative instruction in `program->code` refers to. */
static inline uintptr_t program_target(const struct program *program, struct instruction instruction,
                                       const uint8_t *code)
{
    return (uintptr_t)program->base + (code - program->code) + instruction_distance(instruction, code);
}

static inline struct instruction program_decode(struct program *program, uint32_t offset, uint32_t end)
{
    return instruction_decode(&program->cache, program->code + offset, end - offset);
}

#define FOR_EACH_CASE(item, program, block)                                                   \
    for (__typeof__(struct case_edge *)(item) =                                               \
             (block)->way == WAY_TABLE ? (program)->cases.items + (block)->first_case : NULL; \
         (item) && (item) < (program)->cases.items + (program)->cases.count &&                \
         (program)->blocks.items + (item)->from == (block);                                   \
         (item)++)

static inline struct function *program_next_function(const struct program *program,
                                                     const struct function *function)
{
    uint32_t next = function ? function_number(program, function) + 1 : 0;
    if (program->is_on_demand)
        next = function ? function->next_taken : program->first_taken;
    return next < program->functions.count ? &program->functions.items[next] : NULL;
}

/* The functions that are being analysed, by offset. */
#define FOR_EACH_FUNCTION(item, program)                                                     \
    for (__typeof__(struct function *)(item) = program_next_function(program, NULL); (item); \
         (item) = program_next_function(program, item))

#define FOR_EACH_BLOCK(item, program, function)                                                \
    for (__typeof__(struct block *)(item) = (program)->blocks.items + (function)->first_block; \
         (item) < (program)->blocks.items + (function)->first_block + (function)->block_count; (item)++)

#endif
