/* LIBTRACE_MAX_SIZE: sealed event blocks go round a bounded part of the file, and checkpoints of the totals
 * stand in for those that were overwritten (recorder/format/ring_records.h).
 *
 * Each buffer keeps a private tally of the block that it is filling, which is added to the totals when the
 * block is stored. So a checkpoint covers whole blocks, and no event has to be committed in two places.
 * Everything here is safe in a signal handler, and is to be called only while ring_is_on. */
#ifndef RECORDER_RING_RING_H
#define RECORDER_RING_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer;

extern __attribute__((visibility("hidden"))) uint64_t ring_limit;

static inline bool ring_is_on(void)
{
    return __builtin_expect(ring_limit != 0, 0);
}

/* At the start of every image, forked ones too, once its status page is mapped. 0 turns the ring off. */
void ring_start(uint64_t limit);

/* Takes the whole chunk of a sealed event block, in place of the end of the file. False if a write failed. */
bool ring_store_block(struct buffer *buffer, const void *chunk, size_t size);

/* The buffer's thread has ended. Comes before its last block is sealed. */
void ring_end_thread(struct buffer *buffer, uint64_t ticks);

/* What the ring remembers of a live block. Its free record repeats it, as the allocation's may be gone. */
struct ring_block {
    uint64_t size;
    uint32_t stack;
    uint32_t resets; /* of the control word, when it was allocated */
    bool is_pool;
    bool first_interval; /* allocated before ring_sample_interval rose above 0 */
};

/* Above 0 once the live set has outgrown the limit: the least interval to sample at from now on. */
uint64_t ring_sample_interval(void);

/* Forgets a block, before the real free. False if it is unknown, and its free is then not recorded. */
bool ring_take_block(uint64_t address, bool is_pool, struct ring_block *block);
void ring_restore_block(uint64_t address, const struct ring_block *block); /* the realloc failed */

void ring_note_resident(uint64_t bytes);

/* Each of these two comes after its record's buffer_commit and before buffer_leave.
 */

void ring_count_allocation(struct buffer *buffer, uint64_t address, uint64_t size, uint32_t stack,
                           bool is_reallocation, bool is_pool);
void ring_count_free(struct buffer *buffer, const struct ring_block *block);

/* What one call record adds to a function, named by its frame id. */
struct ring_call {
    int64_t calls, returns;
    int64_t open;        /* +1 at the thread's outermost entry of the function, -1 at its end */
    int64_t total_ticks; /* minus the time at that entry, plus the time at that end */
    int64_t self_ticks;
};

/* Uses no vector register and never seals. A record may make up to RING_CALLS_PER_RECORD of these. */
void ring_count_call(struct buffer *buffer, uint32_t function, const struct ring_call *call);

/* Comes between buffer_enter and a call record. False, with no vector register used, when
 * ring_make_tally_room has to come first; that may seal the buffer. */
bool ring_tally_has_room(const struct buffer *buffer);
void ring_make_tally_room(struct buffer *buffer);

enum { RING_CALLS_PER_RECORD = 4 };

#endif
