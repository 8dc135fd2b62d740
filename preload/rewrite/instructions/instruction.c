#include "preload/rewrite/instructions/instruction.h"

#include <string.h>

#include "preload/rewrite/instructions/zydis.h"
#include "recorder/os/os.h"

enum {
    CACHE_MAX_ENTRIES = 16384 * CACHE_NODE_ENTRIES,
    OTHER_FLAG_BITS =
        ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_PF
};

struct decoded {
    ZydisDecodedInstruction whole;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static ZydisDecoder decoder;
static zydis_decode_function *decode_full;

bool instruction_load_decoder(void)
{
    static bool tried;
    if (!tried) {
        tried = true;
        uint64_t signals = os_block_signals();
        decode_full = zydis_open(&decoder);
        os_restore_signals(signals);
    }
    return decode_full != NULL;
}

static unsigned register_number(const struct decoded *decoded, unsigned position)
{
    const ZydisDecodedOperand *operand = &decoded->operands[position];
    if (position >= decoded->whole.operand_count_visible || operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        operand->reg.value < ZYDIS_REGISTER_RAX || operand->reg.value > ZYDIS_REGISTER_R15)
        return REGISTER_STACK;
    return operand->reg.value - ZYDIS_REGISTER_RAX;
}

static enum instruction_kind transfer_kind(const ZydisDecodedInstruction *whole)
{
    bool is_direct = whole->raw.imm[0].is_relative;
    if (whole->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        whole->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE ||
        (is_direct && whole->raw.imm[0].size != (whole->length < 5 ? 8 : 32)))
        return KIND_UNMOVABLE;
    switch (whole->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return is_direct ? KIND_CALL : KIND_INDIRECT_CALL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return is_direct ? KIND_JUMP : KIND_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_RET:
        return KIND_RETURN;
    default:
        if (whole->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
            return KIND_UNMOVABLE;
        return whole->opcode >= 0xe0 ? KIND_LOOP : KIND_BRANCH;
    }
}

static enum instruction_kind kind_of(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *whole = &decoded->whole;
    switch (whole->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return KIND_NOP;
    case ZYDIS_MNEMONIC_ENDBR64:
        return KIND_PROLOGUE;
    case ZYDIS_MNEMONIC_PUSH:
        return register_number(decoded, 0) != REGISTER_STACK ? KIND_PROLOGUE : KIND_PLAIN;
    case ZYDIS_MNEMONIC_ADD:
        return register_number(decoded, 0) != REGISTER_STACK && register_number(decoded, 1) != REGISTER_STACK
                   ? KIND_ADD
                   : KIND_PLAIN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return KIND_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_INT3:
        return KIND_BREAKPOINT;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return KIND_TRAP;
    default:
        break;
    }
    switch (whole->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_RET:
        return transfer_kind(whole);
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_INTERRUPT:
        return KIND_UNMOVABLE;
    default:
        return whole->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED || whole->raw.imm[0].is_relative
                   ? KIND_UNMOVABLE
                   : KIND_PLAIN;
    }
}

static bool is_shift(const ZydisDecodedInstruction *whole)
{
    return whole->meta.category == ZYDIS_CATEGORY_SHIFT || whole->meta.category == ZYDIS_CATEGORY_ROTATE;
}

/* The bytes that decide everything but the values of displacements and immediates. */
static size_t key_size(const ZydisDecodedInstruction *whole)
{
    if (whole->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        return whole->length;
    if (whole->raw.disp.size)
        return whole->raw.disp.offset;
    return whole->raw.imm[0].size && !is_shift(whole) ? whole->raw.imm[0].offset : whole->length;
}

/* A shift by zero, or a string instruction repeated no times, leaves the flags as they were. */
static bool may_keep_flags(const ZydisDecodedInstruction *whole)
{
    if (is_shift(whole))
        return key_size(whole) < whole->length ||
               (whole->raw.imm[0].size
                    ? whole->raw.imm[0].value.u % (whole->operand_width == 64 ? 64 : 32) == 0
                    : whole->opcode != 0xd1);
    return whole->meta.category == ZYDIS_CATEGORY_STRINGOP || whole->meta.category == ZYDIS_CATEGORY_SYSCALL;
}

static void describe_flags(struct instruction *instruction, const ZydisDecodedInstruction *whole)
{
    const ZydisAccessedFlags *flags = whole->cpu_flags;
    if (!flags)
        return;
    instruction->reads = (flags->tested & ZYDIS_CPUFLAG_CF ? FLAGS_CARRY : 0) |
                         (flags->tested & OTHER_FLAG_BITS ? FLAGS_OTHERS : 0);
    uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    if (!may_keep_flags(whole))
        instruction->kills = (written & ZYDIS_CPUFLAG_CF ? FLAGS_CARRY : 0) |
                             ((written & OTHER_FLAG_BITS) == OTHER_FLAG_BITS ? FLAGS_OTHERS : 0);
}

static void set_operand(struct instruction *instruction, enum instruction_operand operand, unsigned field)
{
    instruction->operand = operand;
    instruction->field = field;
}

static void describe_memory(struct instruction *instruction, const ZydisDecodedInstruction *whole,
                            const ZydisDecodedOperandMem *memory)
{
    bool is_accessed = memory->type != ZYDIS_MEMOP_TYPE_AGEN && instruction->kind != KIND_NOP;
    bool is_fixed = memory->index == ZYDIS_REGISTER_NONE &&
                    (memory->base == ZYDIS_REGISTER_RSP || memory->base == ZYDIS_REGISTER_RIP);
    if (is_accessed && !is_fixed) {
        instruction->faults_only_on_frame = !instruction->may_fault && memory->base == ZYDIS_REGISTER_RBP &&
                                            memory->index == ZYDIS_REGISTER_NONE;
        instruction->may_fault = true;
    }
    if (memory->base == ZYDIS_REGISTER_EIP)
        instruction->kind = KIND_UNMOVABLE;
    else if (memory->segment == ZYDIS_REGISTER_GS && is_accessed)
        set_operand(instruction, OPERAND_SEGMENT, 0);
    else if (memory->base == ZYDIS_REGISTER_RIP)
        set_operand(instruction, is_accessed ? OPERAND_MEMORY : OPERAND_ADDRESS, whole->raw.disp.offset);
    else if (memory->segment == ZYDIS_REGISTER_FS && memory->base == ZYDIS_REGISTER_NONE &&
             whole->raw.disp.size == 32)
        set_operand(instruction, OPERAND_THREAD, whole->raw.disp.offset);
}

static struct instruction describe(const struct decoded *decoded)
{
    const ZydisDecodedInstruction *whole = &decoded->whole;
    struct instruction instruction = {
        .size = whole->length,
        .kind = kind_of(decoded),
        .may_fault = whole->mnemonic == ZYDIS_MNEMONIC_DIV || whole->mnemonic == ZYDIS_MNEMONIC_IDIV,
        .first_register = register_number(decoded, 0),
        .second_register = register_number(decoded, 1),
    };
    describe_flags(&instruction, whole);
    if (whole->raw.imm[0].is_relative)
        set_operand(&instruction, OPERAND_TARGET, whole->raw.imm[0].offset);
    else if (whole->raw.imm[0].size >= 32)
        set_operand(&instruction, OPERAND_NUMBER, whole->raw.imm[0].offset);
    else if (whole->mnemonic == ZYDIS_MNEMONIC_WRGSBASE || whole->mnemonic == ZYDIS_MNEMONIC_RDGSBASE)
        set_operand(&instruction, OPERAND_SEGMENT, 0);
    for (unsigned i = 0; i < whole->operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            describe_memory(&instruction, whole, &decoded->operands[i].mem);
    return instruction;
}

static bool add_node(struct instruction_cache *cache)
{
    if (cache->entries.count >= CACHE_MAX_ENTRIES || !LIST_RESERVE(cache->entries, CACHE_NODE_ENTRIES))
        return false;
    cache->entries.count += CACHE_NODE_ENTRIES;
    return true;
}

static void remember(struct instruction_cache *cache, const uint8_t *key, size_t size,
                     struct instruction instruction)
{
    if (!cache->entries.count && !add_node(cache))
        return;
    size_t node = 0;
    for (size_t i = 0; i + 1 < size; i++) {
        size_t position = node + key[i];
        if (!cache->entries.items[position].bits) {
            uint32_t fresh = cache->entries.count;
            if (!add_node(cache))
                return;
            cache->entries.items[position].bits = fresh << CACHE_NODE_SHIFT;
        }
        node = cache->entries.items[position].bits >> CACHE_NODE_SHIFT;
    }
    cache->entries.items[node + key[size - 1]].instruction = instruction;
}

struct instruction instruction_learn(struct instruction_cache *cache, const uint8_t *code, size_t left)
{
    struct decoded decoded;
    if (!ZYAN_SUCCESS(decode_full(&decoder, code, left, &decoded.whole, decoded.operands)))
        return (struct instruction){0};
    struct instruction instruction = describe(&decoded);
    remember(cache, code, key_size(&decoded.whole), instruction);
    return instruction;
}
