#include "recorder/ring/heap_encode.h"

static uint8_t *put_amount(uint8_t *next, double amount)
{
    if (amount > -0x1p53 && amount < 0x1p53 && amount == (double)(int64_t)amount)
        return put_varint(next, zigzag_encode((int64_t)amount) << 1);
    *next++ = 1;
    return mempcpy(next, &amount, sizeof amount);
}

uint8_t *heap_encode_stack(uint8_t *next, const struct totals_entry *entry)
{
    uint8_t mask = 0, *end = put_varint(next + 1, (uint32_t)entry->key);
    for (int index = 0; index < AMOUNT_COUNT; index++) {
        if (entry->heap[index] != 0) {
            mask |= 1 << index;
            end = put_amount(end, entry->heap[index]);
        }
    }
    *next = entry->key & TOTALS_POOL ? mask | RING_MASK_POOL : mask;
    return mask ? end : next;
}
