/* The processor's CRC32C steps. They use no vector register. */
#ifndef RECORDER_ARCH_AARCH64_CRC32C_H
#define RECORDER_ARCH_AARCH64_CRC32C_H

#include <arm_acle.h>
#include <stdint.h>

static inline uint32_t crc32c_word(uint32_t crc, uint64_t word)
{
    return __crc32cd(crc, word);
}

static inline uint32_t crc32c_byte(uint32_t crc, uint8_t byte)
{
    return __crc32cb(crc, byte);
}

#endif
