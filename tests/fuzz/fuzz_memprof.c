/* A memprof file. The first byte picks whether the rest starts among the symbols or among the events. */
#include "tests/fuzz/foreign_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t head[] = {'l', 'j', 's', 3, 0, 0, 0, 0x80, 'l', 'j', 'm', 3, 0, 0, 0};
    if (size > 0)
        foreign_input_read(head, data[0] & 1 ? sizeof head : sizeof head / 2, data + 1, size - 1);
    return 0;
}
