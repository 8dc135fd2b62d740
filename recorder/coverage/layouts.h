/* Tells the recording what became of each module (recorder/format/coverage_records.h), again in each forked
 * child. The layout itself is stored once in a run. One call runs at a time, with signals blocked. */
#ifndef RECORDER_COVERAGE_LAYOUTS_H
#define RECORDER_COVERAGE_LAYOUTS_H

#include "recorder/coverage/layout.h"

/* Takes the `module`, `refusal` and `bytes` of `fresh`, and reserves its counters; sets `*refusal` if it
 * cannot. A plugin that is loaded again gets the layout that it had. NULL if there is no memory. */
struct layout *layouts_add(struct layout fresh, uint32_t counter_count, enum refusal *refusal);

/* The `counters` that layouts_add would give to a compressed layout now. */
uint32_t layouts_foresee_counters(struct layout *fresh, uint32_t counter_count);

/* Writes it, once its module's refusal is final. */
void layouts_publish(struct layout *layout, enum refusal refusal);

/* Says that the function at this ELF address is not measured from here on. Calls may run at the same time. */
void layouts_note_given_back(uint32_t layout_number, enum refusal refusal, uint64_t address, uint32_t size,
                             bool is_split_part);

/* At a detach. The next image is told only of those that are published again. */
void layouts_forget_published(void);

#endif
