#include "recorder/calls/measured_code.h"

#include "recorder/os/memory.h"

struct measured_code *_Atomic measured_code_list;

struct measured_code *measured_code_add(uintptr_t start, size_t size)
{
    struct measured_code *code = measured_code_list;
    while (code && code->size)
        code = code->next;
    if (!code && (code = memory_allocate(sizeof *code))) {
        code->next = measured_code_list;
        measured_code_list = code;
    }
    if (!code || !(code->bits = memory_allocate(measured_code_bits_size(size))))
        return NULL;
    code->start = start;
    code->size = size;
    return code;
}

void measured_code_mark(struct measured_code *code, size_t offset)
{
    code->bits[offset / 8] |= 1 << offset % 8;
}

void measured_code_remove(struct measured_code *code)
{
    memory_free(code->bits, measured_code_bits_size(atomic_exchange(&code->size, 0)));
    memory_free(code->functions, code->function_count * sizeof *code->functions);
    code->functions = NULL;
    code->function_count = 0;
}
