/* Scans a process that is running. Its threads are stopped while it forks a frozen copy, and the copy is
 * read. Where it cannot fork safely, it is read in place, and stays stopped for that long. */
#ifndef DECODER_CONTROL_LIVE_SCAN_H
#define DECODER_CONTROL_LIVE_SCAN_H

#include "decoder/read/leaks/leak_decode.h"

/* NULL if the process has ended or started another program. A scan that was refused has a `failure`. The
 * recording must be opened again before it is given the scan: it lacks the events up to that moment. */
struct memory_scan *live_scan(const struct scan_subject *subject);

#endif
