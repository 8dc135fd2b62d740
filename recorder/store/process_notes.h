/* Writes the records of recorder/format/process_records.h. */
#ifndef RECORDER_STORE_PROCESS_NOTES_H
#define RECORDER_STORE_PROCESS_NOTES_H

#include "recorder/format/file.h"

/* With the project and the settings of calls. The first call keeps a copy for forked children, as servers
 * overwrite their arguments. */
void process_note_command(void);

void process_note_clock(void);
void process_note_thread_name(uint32_t thread, const char *name);

/* A number for a child that is about to be started, or 0 if the quota refuses its record. */
uint32_t process_new_launch(void);
void process_note_launch(uint32_t launch, enum image_origin origin, uint32_t pid, const char *program);
void process_note_launch_failed(uint32_t launch);
void process_note_launch_unrecordable(uint32_t launch);
void process_note_child_ended(uint32_t pid, int wait_status);

#endif
