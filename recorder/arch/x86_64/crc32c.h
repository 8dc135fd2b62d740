/* The processor's CRC32C steps. They use no vector register. */
#ifndef RECORDER_ARCH_X86_64_CRC32C_H
#define RECORDER_ARCH_X86_64_CRC32C_H

#include <nmmintrin.h>
#include <stdint.h>

static inline uint32_t crc32c_word(uint32_t crc, uint64_t word)
{
    return (uint32_t)_mm_crc32_u64(crc, word);
}

static inline uint32_t crc32c_byte(uint32_t crc, uint8_t byte)
{
    return _mm_crc32_u8(crc, byte);
}

#endif
