#include "preload/rewrite/hits/rearm.h"

#include "preload/rewrite/hits/live_code.h"
#include "preload/rewrite/hits/probed_module.h"
#include "recorder/base/hit_change.h"
#include "recorder/hits/resume_points.h"

/* Between analyses, no byte has that mark. */
enum { MARK_RESUME_POINT = MARK_FREE };

struct due_probe {
    struct probed_module *probed;
    struct hit_probe *probe;
    uint8_t *address;
};

static LIST(struct due_probe) due;
static LIST(uint8_t *) noted_marks;
static _Atomic bool has_parked;

static void list_due(struct probed_module *probed)
{
    for (uint32_t mark = 0; mark < probed->hits->mark_count; mark++) {
        const struct hit_marks *marks = hit_sheet_marks(probed->hits->sheets[mark / HIT_SHEET_SIZE]);
        struct hit_probe *probe = hit_module_probe(probed->hits, mark);
        if (marks && hit_probe_is_due(probe, marks->marks[mark % HIT_SHEET_SIZE]))
            LIST_ADD(due, probed, probe, probed->analysis.program.base + probe->offset);
    }
}

static void note_resume_point(uintptr_t address)
{
    struct probed_module *probed = probed_module_holding(address);
    if (!probed || !LIST_RESERVE(noted_marks, 1))
        return;
    uint8_t *mark = &probed->analysis.program.marks[program_offset(&probed->analysis.program, address)];
    noted_marks.items[noted_marks.count++] = mark;
    *mark |= MARK_RESUME_POINT;
}

static bool find_resume_points(void)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    FOR_EACH(item, due)
    {
        uintptr_t address = (uintptr_t)item->address;
        low = address < low ? address : low;
        high = address > high ? address : high;
    }
    return due.count && resume_points_visit(low, high + HIT_PROBE_MAX_SIZE, note_resume_point) &&
           !noted_marks.memory.failed;
}

static void forget_resume_points(void)
{
    FOR_EACH(mark, noted_marks)
    **mark &= ~MARK_RESUME_POINT;
    noted_marks.count = 0;
}

static bool is_occupied(const struct due_probe *item)
{
    for (uint32_t offset = item->probe->offset + item->probe->step;
         hit_probe_would_split(item->probe, offset); offset++)
        if (item->probed->analysis.program.marks[offset] & MARK_RESUME_POINT)
            return true;
    return false;
}

/* The parking loop takes two bytes, so it cannot go on an instruction of one. */
static bool must_park(const struct hit_probe *probe)
{
    return hit_probe_covers_several(probe) && probe->step > 1;
}

static bool open_probe(const struct due_probe *item)
{
    return probed_module_open(item->probed, item->probe->offset, item->probe->size);
}

static void arm(const struct due_probe *item)
{
    item->probe->state = PROBE_ARMED;
    live_code_replace(item->address, item->probe->armed, item->probe->size);
}

static void unpark(const struct due_probe *item)
{
    live_code_replace(item->address, item->probe->original, SHORT_JUMP_SIZE);
}

/* Drops those whose bytes someone else has changed. */
static void park_arrivals(bool is_alone)
{
    uint32_t kept = 0;
    FOR_EACH(item, due)
    if (open_probe(item) && memcmp(item->address, item->probe->original, item->probe->size) == 0)
        due.items[kept++] = *item;
    due.count = kept;
    has_parked = !is_alone;
    FOR_EACH(item, due)
    if (has_parked && must_park(item->probe) && open_probe(item))
        live_code_park(item->address);
    live_code_synchronise();
}

void rearm_due_probes(void)
{
    due.count = 0;
    FOR_EACH_PROBED_MODULE(probed)
    {
        list_due(probed);
    }
    if (!due.count)
        return;
    bool is_alone = resume_points_is_alone();
    park_arrivals(is_alone);
    live_code_close();
    bool is_known = find_resume_points();
    FOR_EACH(item, due)
    {
        if (!open_probe(item))
            continue;
        if (!hit_probe_covers_several(item->probe) ||
            (is_known && (is_alone || must_park(item->probe)) && !is_occupied(item)))
            arm(item);
        else if (has_parked && must_park(item->probe))
            unpark(item);
    }
    has_parked = false;
    live_code_close();
    forget_resume_points();
}

void rearm_recover(void)
{
    FOR_EACH(item, due)
    if (has_parked && must_park(item->probe) && open_probe(item) && live_code_is_parked(item->address))
        unpark(item);
    has_parked = false;
    /* They may have been on the move. A mark that stays only costs a probe. */
    due = (__typeof__(due)){0};
    noted_marks = (__typeof__(noted_marks)){0};
}
