/* What a program itself puts on its timeline. Each does nothing unless this image is recording. */
#ifndef RECORDER_CALLS_PROGRAM_EVENTS_H
#define RECORDER_CALLS_PROGRAM_EVENTS_H

#include <stddef.h>
#include <stdint.h>

void program_events_custom(const void *payload, size_t size);
void program_events_typed(uint16_t type, const void *payload, size_t size);

/* Also while recording is stopped: a mark counts nothing, and may name the moment before a start. */
void program_events_mark(const char *name);

void program_events_forget_parent(void);

#endif
