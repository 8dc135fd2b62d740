/* What calls keep under a ring: each function's calls, returns, total time, own time and longest call.
 * Without a ring each of these does nothing. The inline ones use no vector register and never seal. */
#ifndef RECORDER_CALLS_CALL_SUMMARY_H
#define RECORDER_CALLS_CALL_SUMMARY_H

#include "recorder/calls/call_state.h"
#include "recorder/store/ring/summary.h"
#include "recorder/store/ring/tally.h"

enum { CALL_SUMMARY_ENTRIES = 4 /* the most that one record adds to a tally */ };

/* An entry's key is a function's frame id. Its sums wrap round on their way to a small value: the total is
 * minus the time at each outermost entry, plus the time at its end. */
enum call_sum {
    SUM_CALLS,
    SUM_RETURNS,
    SUM_TOTAL_TICKS,
    SUM_SELF_TICKS,
    SUM_WRITTEN_COUNT,
    SUM_OPEN = SUM_WRITTEN_COUNT, /* 1 while the function has an open call */
    MAX_TICKS                     /* of one call; no sum */
};

enum { CALL_TALLY_HINTS = 4096 };

/* How tallied_tier.inc finds its way in a buffer's tally. */
struct tally_view {
    struct call_stack *stack;
    struct totals_entry *entries;
    uint16_t hints[CALL_TALLY_HINTS]; /* by id: the index of an entry, whose key may be another's */
};

/* An unseen one may have returned while recording was stopped, and counts as if it had. */
enum summary_ending { SUMMARY_RETURNED, SUMMARY_LEFT, SUMMARY_UNSEEN };

extern INTERNAL const struct summary call_summary;

void call_summary_count_entry(struct buffer *buffer, struct call_stack *stack, struct call_frame *frame,
                              bool is_new);
void call_summary_count_end(struct buffer *buffer, struct call_stack *stack, enum summary_ending ending);
void call_summary_count_return(struct buffer *buffer, uint32_t function);

static inline bool call_summary_is_kept(void)
{
    return summaries_are_kept();
}

/* Before each record. After false, call_summary_prepare has to come first; that may seal the buffer. */
static inline bool call_summary_can_take(struct buffer *buffer, uint32_t entries)
{
    return !call_summary_is_kept() ||
           tally_can_take(call_state(buffer)->tally, entries, buffer_resets(buffer));
}

void call_summary_prepare(struct buffer *buffer, uint32_t entries);

/* NULL unless this is the thread's level 0 buffer, and no fork, attach or change of control has come since
 * its last call record. */
struct call_stack *call_summary_current_stack(const struct buffer *buffer);

/* Lets the first tier count in the tally, until that is moved or the block ends. */
void call_summary_open_first_tier(struct buffer *buffer, struct call_stack *stack);
void call_summary_release(struct buffer *buffer);

/* `frame` is about to become the top. */
static inline void call_summary_entered(struct buffer *buffer, struct call_stack *stack,
                                        struct call_frame *frame)
{
    if (call_summary_is_kept())
        call_summary_count_entry(buffer, stack, frame, true);
}

/* The top is about to go. */
static inline void call_summary_ended(struct buffer *buffer, struct call_stack *stack,
                                      enum summary_ending ending)
{
    if (call_summary_is_kept())
        call_summary_count_end(buffer, stack, ending);
}

/* Of a call that is not open on this thread. */
static inline void call_summary_returned_elsewhere(struct buffer *buffer, uint32_t function)
{
    if (call_summary_is_kept())
        call_summary_count_return(buffer, function);
}

/* The stack's calls take time from now on, but were counted before a fork or a reset. */
void call_summary_inherit(struct buffer *buffer, struct call_stack *stack);

#endif
