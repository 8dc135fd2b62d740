/* Frames whose size changes from call to call (alloca, variable-length arrays) and
 * frames that realign the stack for SIMD data. */
/* expect exit=0 */
#include "check.h"
#include <alloca.h>
#include <string.h>

__attribute__((noipa)) static void consume(char *buffer, size_t length, size_t size)
{
    memset(buffer, 0x5a, length);
    free(malloc(size)); /* expect allocs=2000 bytes=50000 live=0 */
    CHECK(buffer[0] == 0x5a && buffer[length - 1] == 0x5a);
}

__attribute__((noipa)) static void with_alloca(size_t length)
{
    consume(alloca(length), length, 10);
}

__attribute__((noipa)) static void with_vla(size_t length)
{
    char buffer[length];
    consume(buffer, length, 20);
}

__attribute__((noipa)) static void with_realigned_vla(size_t length)
{
    _Alignas(64) char vector[64];
    char buffer[length];
    consume(vector, sizeof vector, 30);
    consume(buffer, length, 40);
}

int main(void)
{
    for (size_t i = 0; i < 500; i++) {
        size_t length = 1 + i * 397 % 5000;
        with_alloca(length);        /* expect through allocs=500 bytes=5000 */
        with_vla(length);           /* expect through allocs=500 bytes=10000 */
        with_realigned_vla(length); /* expect through allocs=1000 bytes=35000 */
    }
    puts("buffers intact");
    return 0;
}
