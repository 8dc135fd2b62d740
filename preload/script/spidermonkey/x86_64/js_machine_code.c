#include "js_machine_code.h"

enum { DISTANCE_MAX = 192, STORE_SIZE_MAX = 5 };

uint32_t js_code_first_member_read(const uint8_t *function)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    static const uint8_t load[] = {0x48, 0x8b, 0x87}; /* mov offset(%rdi), %rax */
    if (memcmp(function, endbr64, sizeof endbr64) == 0)
        function += sizeof endbr64;
    return memcmp(function, load, sizeof load) == 0 ? (uint32_t)read_int32(function + sizeof load) : 0;
}

/* mov %rsp or %rbp, field(any register) */
static bool is_frame_store(const uint8_t *code, uint8_t field)
{
    bool has_index_byte = (code[2] & 7) == 4;
    return (code[0] & ~1) == 0x48 && code[1] == 0x89 && (code[2] & 0xf0) == 0x60 &&
           code[3 + has_index_byte] == field;
}

static bool runs_to_call(struct instruction_cache *cache, const uint8_t *code, const uint8_t *end)
{
    for (;;) {
        struct instruction instruction = instruction_decode(cache, code, (size_t)(end - code));
        code += instruction.size;
        if (!instruction.size || code == end || kind_ends_block(instruction.kind))
            return code == end && kind_is_call(instruction.kind);
    }
}

bool js_code_stores_frame(struct instruction_cache *cache, uintptr_t return_address, uint32_t member,
                          uint8_t field)
{
    const uint8_t *end = (const uint8_t *)return_address, *start = end - DISTANCE_MAX;
    if (!os_is_readable(start))
        start = end - 1 - (return_address - 1) % CPU_LEAST_PAGE_SIZE;
    for (const uint8_t *store = end - STORE_SIZE_MAX; store - sizeof member >= start; store--)
        if ((uint32_t)read_int32(store - sizeof member) == member && is_frame_store(store, field))
            return runs_to_call(cache, store, end);
    return false;
}
