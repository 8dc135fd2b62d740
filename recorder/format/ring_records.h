/* The bounded ring (LIBTRACE_MAX_SIZE). docs/format/ring.md has the whole picture.
 *
 * An image's CHUNK_RING chunks are extents of one size, numbered from 0. Together they hold a stream of
 * chunks: sealed event blocks and checkpoints. Position P of the stream is in extent P / size % ring_extents.
 * The bytes from ring_tail to ring_head are whole chunks; a tail above 0 is at a checkpoint.
 *
 * A checkpoint holds the totals of every block that came before it in the stream:
 *
 *   checkpoint := checksum(4 bytes, of the rest) ticks resets peak-bytes peak-ticks
 *                 count (buffer sequence blocks)*    each buffer's event blocks before that sequence
 *                 count point*                       how the heap stood at earlier times, oldest first
 *                 heap
 *                 count (function calls returns total-ticks self-ticks)*      the last four zigzagged
 *   point      := ticks resident-bytes floor heap      leaves out stacks with fewer live bytes than `floor`
 *   heap       := (mask stack amount*)* 0              mask: a bit for each enum ring_amount, and
 * RING_MASK_POOL amount     := zigzag(integer) << 1 | 1 double(8 bytes)
 *
 *   extended RING_SAMPLING := ticks interval   a definition: the live set outgrew the limit */
#ifndef RECORDER_FORMAT_RING_RECORDS_H
#define RECORDER_FORMAT_RING_RECORDS_H

#include "recorder/format/file.h"
#include "recorder/format/records.h"

/* In a run's directory. Eight bytes: how many ended processes' files have been deleted. */
#define RING_DELETED_FILE "deleted-processes"

enum {
    CHUNK_CHECKPOINT = CHUNK_RING + 1,
    RING_SAMPLING = EXTENDED_RING,
    RING_MASK_POOL = 0x80,
    RING_MAX_EXTENTS = 32,
    RING_MAX_POINTS = 32
};

enum ring_amount {
    AMOUNT_ALLOCATIONS,
    AMOUNT_REALLOCATIONS,
    AMOUNT_BYTES,
    AMOUNT_LIVE_BLOCKS,
    AMOUNT_LIVE_BYTES,
    AMOUNT_BYTES_VARIANCE,
    AMOUNT_LIVE_BYTES_VARIANCE,
    AMOUNT_COUNT
};

/* How many blocks one of this size stands for: 1 / (1 - exp(-size / interval)). The library has no libm. */
static inline double ring_weight(uint64_t size, uint64_t interval)
{
    if (interval == 0 || size / 40 >= interval)
        return 1;
    double exponent = (double)(size ? size : 1) / (double)interval;
    int halvings = 0;
    for (; exponent > 0x1p-8; halvings++)
        exponent /= 2;
    double chance = 0;
    for (int term = 6; term > 0; term--)
        chance = exponent / term * (1 - chance);
    for (; halvings > 0; halvings--)
        chance *= 2 - chance;
    return 1 / chance;
}

/* Adds a block to the live amounts, or with a sign of -1 takes it out. */
static inline void ring_add_live(double *amounts, double sign, uint64_t size, double weight)
{
    double bytes = sign * (double)size * weight;
    amounts[AMOUNT_LIVE_BLOCKS] += sign * weight;
    amounts[AMOUNT_LIVE_BYTES] += bytes;
    amounts[AMOUNT_LIVE_BYTES_VARIANCE] += bytes * (double)size * (weight - 1);
}

static inline void ring_add_allocation(double *amounts, uint64_t size, double weight, bool is_reallocation)
{
    double bytes = (double)size * weight;
    amounts[AMOUNT_ALLOCATIONS] += weight;
    amounts[AMOUNT_REALLOCATIONS] += is_reallocation ? weight : 0;
    amounts[AMOUNT_BYTES] += bytes;
    amounts[AMOUNT_BYTES_VARIANCE] += bytes * (double)size * (weight - 1);
    ring_add_live(amounts, 1, size, weight);
}

#endif
