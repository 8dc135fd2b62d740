#include "recorder/heap/amounts.h"

#include <string.h>

#include "recorder/base/varint.h"

static uint8_t *put_amount(uint8_t *next, double amount)
{
    if (amount > -0x1p53 && amount < 0x1p53 && amount == (double)(int64_t)amount)
        return put_varint(next, zigzag_encode((int64_t)amount) << 1);
    *next++ = 1;
    return mempcpy(next, &amount, sizeof amount);
}

uint8_t *amounts_encode(uint8_t *next, const struct totals_entry *entry)
{
    uint8_t mask = 0, *end = put_varint(next + 1, (uint32_t)entry->key);
    for (int index = 0; index < AMOUNT_COUNT; index++) {
        if (entry->estimates[index] != 0) {
            mask |= 1 << index;
            end = put_amount(end, entry->estimates[index]);
        }
    }
    *next = entry->key & AMOUNTS_POOL ? mask | RING_MASK_POOL : mask;
    return mask ? end : next;
}

bool amounts_add(struct totals *totals, const struct totals_entry *part)
{
    struct totals_entry *sum = totals_provide(totals, part->key);
    for (int index = 0; sum && index < AMOUNT_COUNT; index++)
        sum->estimates[index] += part->estimates[index];
    return sum != NULL;
}
