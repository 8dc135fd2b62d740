#include "recorder/heap/resident.h"

#include <stdatomic.h>

#include "recorder/base/varint.h"
#include "recorder/format/heap_records.h"
#include "recorder/heap/history.h"
#include "recorder/heap/statm.h"
#include "recorder/os/clock.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

/* In ticks, of which a second has a few times 2^30. The pause grows with the process's age. */
enum { PAUSE_MIN = 1 << 24, PAUSE_MAX = 1 << 30, AGE_PER_PAUSE = 32 };

_Atomic uint64_t resident_due_ticks;

static uint64_t start_ticks;

static void write_resident(struct buffer *buffer)
{
    uint64_t bytes = statm_bytes(STATM_RESIDENT);
    if (!bytes)
        return;
    uint8_t *record = buffer->next, *end = put_varint(record + 3, bytes);
    record[0] = TAG_EXTENDED;
    record[1] = EXTENDED_RESIDENT;
    record[2] = (uint8_t)(end - record - 3);
    buffer_commit(buffer, end);
    history_note_resident(bytes);
}

void resident_record(struct buffer *buffer, uint64_t ticks)
{
    uint64_t due = resident_due_ticks, pause = (ticks - start_ticks) / AGE_PER_PAUSE;
    pause = pause < PAUSE_MIN ? PAUSE_MIN : pause > PAUSE_MAX ? PAUSE_MAX : pause;
    if (ticks >= due && atomic_compare_exchange_strong(&resident_due_ticks, &due, ticks + pause))
        write_resident(buffer);
}

/* A process that ends within the first pause is not worth the system calls. */
void resident_start(void)
{
    start_ticks = clock_ticks();
    resident_due_ticks = start_ticks + PAUSE_MIN;
}

void resident_record_last(enum image_ending ending)
{
    uint64_t ticks = clock_ticks();
    bool is_wanted = ending == ENDING_EXIT && ticks - start_ticks >= PAUSE_MIN &&
                     recording_of(RECORDED_HEAP | RECORDED_MAPPINGS) != RECORDING_OFF;
    struct buffer *buffer = is_wanted ? buffer_enter() : NULL;
    if (!buffer)
        return;
    buffer_stamp(buffer, clock_ticks());
    write_resident(buffer);
    buffer_leave(buffer);
}
