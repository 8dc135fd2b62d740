#include "tests/fuzz/jit_lookups.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_jit_file(jit_code_read_jitdump, data, size);
    return 0;
}
