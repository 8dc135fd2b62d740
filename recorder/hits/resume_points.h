/* Where the threads of this process may go on, other than where they run now. Block signals first. */
#ifndef RECORDER_HITS_RESUME_POINTS_H
#define RECORDER_HITS_RESUME_POINTS_H

#include <stdbool.h>
#include <stdint.h>

bool resume_points_is_alone(void);

typedef void resume_point_visitor(uintptr_t address);

/* Waits until each other thread has either run for a while or been seen asleep. Visits where each sleeper
 * stands, and each word in memory from `low` and below `high`, as a signal may have left one there. False if
 * some thread could not be told about, or the memory not searched. */
bool resume_points_visit(uintptr_t low, uintptr_t high, resume_point_visitor *visit);

#endif
