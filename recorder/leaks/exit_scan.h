/* The scan of a process that is exiting. */
#ifndef RECORDER_LEAKS_EXIT_SCAN_H
#define RECORDER_LEAKS_EXIT_SCAN_H

/* Call it last, on the way from exit, quick_exit or _exit. Does nothing unless leaks are recorded. */
void exit_scan(void);

#endif
