/* Moves the processes of a run that has ended from a file each into one. A test suite starts hundreds, and
 * each file takes whole pages of disk and has holes that a copy may fill. */
#ifndef DECODER_CONTROL_GATHER_H
#define DECODER_CONTROL_GATHER_H

#include <stdint.h>

/* Acts on the directory's newest run if `first_pid` began it, and it is intact, has ended and has no ring.
 * The recording reads the same before, after and wherever this is cut off, so a failure is not reported. */
void gather_ended_processes(const char *directory, uint32_t first_pid);

#endif
