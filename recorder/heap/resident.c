#include "recorder/heap/resident.h"

#include <stdatomic.h>

#include "recorder/base/varint.h"
#include "recorder/format/heap_records.h"
#include "recorder/format/memory_map_records.h"
#include "recorder/heap/history.h"
#include "recorder/heap/memory_map.h"
#include "recorder/heap/proc_files.h"
#include "recorder/os/clock.h"
#include "recorder/state/image.h"
#include "recorder/state/recording.h"
#include "recorder/store/thread.h"

/* In ticks, of which a second has a few times 2^30. The pause grows with the process's age. */
enum { PAUSE_MIN = 1 << 24, PAUSE_MAX = 1 << 30, AGE_PER_PAUSE = 32 };

_Atomic uint64_t resident_due_ticks;

/* A memory map takes time for each page and each area, so only the one at exit is taken whatever the size. */
enum { MAP_MAX_RESIDENT_BYTES = 512 << 20, MAP_MAX_AREAS = 1000 };
#define MAP_PAUSE_MIN (UINT64_C(1) << 28)
#define MAP_PAUSE_MAX (UINT64_C(1) << 38)

static uint64_t start_ticks;

static struct {
    _Atomic bool is_busy; /* guards the rest */
    bool has_failed;
    uint64_t due_ticks, resident_bytes;
} map;

/* Whenever the process's age or its size has doubled. Sampling and the ring are for servers that must not
 * pause, and leave less to learn from a map. */
static bool record_map_if_due(uint64_t ticks, uint64_t bytes, bool is_last)
{
    if (bytes < MAP_MIN_RESIDENT_BYTES || recording_of(RECORDED_HEAP) == RECORDING_OFF ||
        atomic_exchange(&map.is_busy, true))
        return false;
    bool is_due = is_last;
    if (is_last) {
        memory_map_record(SIZE_MAX);
    } else if (!image_settings.sample_interval && !image_settings.max_size && !map.has_failed &&
               bytes <= MAP_MAX_RESIDENT_BYTES &&
               (ticks >= map.due_ticks || bytes >= 2 * map.resident_bytes)) {
        uint64_t age = ticks - start_ticks;
        map.due_ticks = ticks + (age < MAP_PAUSE_MIN   ? MAP_PAUSE_MIN
                                 : age > MAP_PAUSE_MAX ? MAP_PAUSE_MAX
                                                       : age);
        map.resident_bytes = bytes;
        is_due = true;
        map.has_failed = !memory_map_record(MAP_MAX_AREAS);
    }
    map.is_busy = false;
    return is_due;
}

static uint64_t write_resident(struct buffer *buffer)
{
    uint64_t bytes = statm_bytes(STATM_RESIDENT);
    if (!bytes)
        return 0;
    uint8_t *record = buffer->next, *end = put_varint(record + 3, bytes);
    record[0] = TAG_EXTENDED;
    record[1] = EXTENDED_RESIDENT;
    record[2] = (uint8_t)(end - record - 3);
    buffer_commit(buffer, end);
    history_note_resident(bytes);
    return bytes;
}

bool resident_record(struct buffer *buffer, uint64_t ticks)
{
    uint64_t due = resident_due_ticks, pause = (ticks - start_ticks) / AGE_PER_PAUSE;
    pause = pause < PAUSE_MIN ? PAUSE_MIN : pause > PAUSE_MAX ? PAUSE_MAX : pause;
    return ticks >= due && atomic_compare_exchange_strong(&resident_due_ticks, &due, ticks + pause) &&
           record_map_if_due(ticks, write_resident(buffer), false);
}

/* A process that ends within the first pause is not worth the system calls. One that is attached to has
 * run for a while, and gets a reading however short the recording is. */
void resident_start(void)
{
    start_ticks = clock_ticks();
    resident_due_ticks = start_ticks + (image_library_is_late ? 0 : PAUSE_MIN);
    map.is_busy = map.has_failed = false;
    map.due_ticks = map.resident_bytes = 0;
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
    uint64_t bytes = write_resident(buffer);
    buffer_leave(buffer);
    record_map_if_due(ticks, bytes, true);
}
