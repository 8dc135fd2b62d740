#include "recorder/hits/hit_control.h"

#include "recorder/base/hit_change.h"
#include "recorder/hits/hit_module.h"

static hit_armer *armer;

void hit_control_set_armer(hit_armer *arm)
{
    armer = arm;
}

static void mark_unwatched(const struct hit_sheet *sheet, struct hit_marks *marks)
{
    for (uint32_t i = 0; i < sheet->count; i++)
        if (hit_probe_is_due(&sheet->probes[i], marks->marks[i]))
            marks->marks[i] |= HIT_UNWATCHED;
}

void hit_control_begin(uint64_t before, uint64_t after)
{
    hits_lock();
    FOR_EACH_HIT_SHEET(sheet)
    {
        if (!sheet->marks)
            continue;
        hit_marks_unseal(hit_sheet_marks(sheet));
        if (hit_change_clears(before, after))
            *hit_sheet_marks(sheet) = (struct hit_marks){.resets = control_resets_of(after)};
    }
    if (!armer || !hit_change_arms(after))
        return;
    armer();
    FOR_EACH_HIT_SHEET(sheet)
    {
        if (sheet->marks)
            mark_unwatched(sheet, hit_sheet_marks(sheet));
    }
}

void hit_control_end(void)
{
    hits_unlock();
}
