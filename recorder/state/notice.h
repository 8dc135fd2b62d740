/* The library's line on stderr. Only a run's first image speaks: a child's stderr may be data to its parent.
 */
#ifndef RECORDER_STATE_NOTICE_H
#define RECORDER_STATE_NOTICE_H

#include <stdbool.h>

/* Remembers what stderr is now. A line is never written to whatever takes its place. */
void notice_allow(void);
void notice_forbid(void);

bool notice_goes_to_terminal(void);

/* Raises no signal in the target, whatever stderr is. Block signals first. */
void notice_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* strerror may translate and allocate. */
const char *notice_error_text(int error);

#endif
