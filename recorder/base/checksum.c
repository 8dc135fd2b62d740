#include "recorder/base/checksum.h"

enum { STRIPE_SIZE = 16 << 10, STRIPE_COUNT = 3 };

#define POLYNOMIAL UINT32_C(0x82f63b78)

/* What STRIPE_SIZE zeros make of the polynomial 1, which is the top bit. */
#define PAST_STRIPE UINT32_C(0xbf455269)

/* A checksum as it is after a stripe of zeros. */
static uint32_t carry_past_stripe(uint32_t checksum)
{
    uint32_t product = 0;
    for (uint32_t term = PAST_STRIPE; checksum; checksum <<= 1) {
        product ^= -(checksum >> 31) & term;
        term = term >> 1 ^ (-(term & 1) & POLYNOMIAL);
    }
    return product;
}

static inline uint32_t add_word_at(uint32_t checksum, const uint8_t *bytes)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return checksum_word(checksum, word);
}

uint32_t checksum_many_bytes(uint32_t checksum, const void *data, size_t size)
{
    const size_t stripe = STRIPE_SIZE, round = STRIPE_COUNT * stripe;
    const uint8_t *next = data;
    for (; size >= round; size -= round, next += round) {
        uint32_t second = 0, third = 0;
        for (size_t i = 0; i < stripe; i += sizeof(uint64_t)) {
            checksum = add_word_at(checksum, next + i);
            second = add_word_at(second, next + stripe + i);
            third = add_word_at(third, next + 2 * stripe + i);
        }
        checksum = carry_past_stripe(carry_past_stripe(checksum) ^ second) ^ third;
    }
    return checksum_bytes(checksum, next, size);
}
