/* The threads of this image: their numbers, names and buffers. What a thread held is reused once it is gone.
 */
#ifndef RECORDER_BUFFER_THREAD_H
#define RECORDER_BUFFER_THREAD_H

#include <stdbool.h>

/* Makes this thread known, as its first buffer_enter would, so that observers hear of its start and end. Ask
 * image_is_on first. */
bool thread_attach(void);

#endif
