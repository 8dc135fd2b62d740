/* What the rewriter must know about an instruction. Zydis is asked once for each distinct run of prefixes,
 * opcode and addressing bytes; after that an instruction costs a walk of two or three table entries. */
#ifndef PRELOAD_REWRITE_INSTRUCTIONS_INSTRUCTION_H
#define PRELOAD_REWRITE_INSTRUCTIONS_INSTRUCTION_H

#include <string.h>

#include "recorder/os/list.h"

enum { INSTRUCTION_MAX_SIZE = 15 };

/* From KIND_SYSTEM_CALL on, an instruction ends its block. From KIND_JUMP on, it never falls through. */
enum instruction_kind {
    KIND_PLAIN,
    KIND_NOP,
    KIND_PROLOGUE, /* a push of a register, or endbr64 */
    KIND_ADD,      /* of two 64-bit registers */
    KIND_UNMOVABLE,
    KIND_SYSTEM_CALL,
    KIND_OWN_BREAKPOINT, /* an int3 that the scan found to be part of the program */
    KIND_CALL,
    KIND_INDIRECT_CALL,
    KIND_BRANCH,
    KIND_LOOP, /* jrcxz and loop, which have no long form */
    KIND_JUMP,
    KIND_INDIRECT_JUMP,
    KIND_RETURN,
    KIND_TRAP,
    KIND_BREAKPOINT,
};

/* What the bytes at `field` are. */
enum instruction_operand {
    OPERAND_NONE,
    OPERAND_TARGET,  /* of a direct jump or call */
    OPERAND_ADDRESS, /* relative to the next instruction, and only computed: lea */
    OPERAND_MEMORY,  /* likewise, and accessed */
    OPERAND_NUMBER,  /* an immediate of 32 bits or more, which may be an address in a fixed executable */
    OPERAND_THREAD,  /* an offset from fs */
    OPERAND_SEGMENT, /* the instruction uses gs */
};

/* A counter's inc keeps the carry and changes the other five. */
enum status_flags { FLAGS_CARRY = 1 << 0, FLAGS_OTHERS = 1 << 1 };

enum { REGISTER_STACK = 4 };

struct instruction {
    uint32_t size : 4; /* 0: not an instruction */
    uint32_t kind : 4;
    uint32_t operand : 3;
    uint32_t field : 4;
    uint32_t reads : 2;                /* enum status_flags */
    uint32_t kills : 2;                /* those that it always overwrites */
    uint32_t may_fault : 1;            /* on anything but the stack and static data */
    uint32_t faults_only_on_frame : 1; /* ...if rbp is the frame pointer */
    /* The first two operands; REGISTER_STACK where one is no 64-bit register. */
    uint32_t first_register : 4;
    uint32_t second_register : 4;
};

/* An instruction, or with size 0 the number of the node for the next byte above the size's bits. */
union instruction_entry {
    struct instruction instruction;
    uint32_t bits;
};

/* All zero is an empty cache. */
struct instruction_cache {
    LIST(union instruction_entry) entries;
};

enum { CACHE_NODE_ENTRIES = 256, CACHE_NODE_SHIFT = 4 };

/* Loads Zydis on first use. Must have succeeded before anything is decoded. */
bool instruction_load_decoder(void);

struct instruction instruction_learn(struct instruction_cache *cache, const uint8_t *code, size_t left);

/* Reads at most `left` bytes. */
static inline struct instruction instruction_decode(struct instruction_cache *cache, const uint8_t *code,
                                                    size_t left)
{
    size_t node = 0;
    for (size_t i = 0; i < left && cache->entries.count; i++) {
        union instruction_entry entry = cache->entries.items[node + code[i]];
        if (entry.instruction.size)
            return entry.instruction.size <= left ? entry.instruction : (struct instruction){0};
        if (!(node = entry.bits >> CACHE_NODE_SHIFT))
            break;
    }
    return instruction_learn(cache, code, left);
}

static inline int32_t read_int32(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline bool instruction_is_relative(struct instruction instruction)
{
    return instruction.operand >= OPERAND_TARGET && instruction.operand <= OPERAND_MEMORY;
}

/* From the start of a relative instruction to what it refers to. */
static inline int64_t instruction_distance(struct instruction instruction, const uint8_t *code)
{
    const uint8_t *field = code + instruction.field;
    return (int64_t)instruction.size +
           (instruction.size - instruction.field == 1 ? (int8_t)*field : read_int32(field));
}

/* Updates the set of registers that hold a sum, from which the target of a switch is made. */
static inline unsigned instruction_track_sums(struct instruction instruction, unsigned sums)
{
    unsigned written = 1U << instruction.first_register;
    if (instruction.kind == KIND_ADD)
        return sums | written;
    return instruction.kind == KIND_INDIRECT_JUMP ? sums : sums & ~written;
}

static inline bool kind_is_call(enum instruction_kind kind)
{
    return kind == KIND_CALL || kind == KIND_INDIRECT_CALL;
}

static inline bool kind_is_direct_jump(enum instruction_kind kind)
{
    return kind >= KIND_BRANCH && kind <= KIND_JUMP;
}

static inline bool kind_ends_block(enum instruction_kind kind)
{
    return kind >= KIND_SYSTEM_CALL;
}

static inline bool kind_falls_through(enum instruction_kind kind)
{
    return kind < KIND_JUMP;
}

#endif
