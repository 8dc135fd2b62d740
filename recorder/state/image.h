/* This process image: its settings, who it is, and its status in the file.
 *
 * Every image is self-contained: after a fork, tables start empty and definitions are written again. */
#ifndef RECORDER_STATE_IMAGE_H
#define RECORDER_STATE_IMAGE_H

#include <limits.h>

#include "recorder/base/settings.h"
#include "recorder/format/file.h"
#include "recorder/os/os.h"

/* These are set as the image starts, before any observer is called. */
extern INTERNAL struct settings image_settings;
extern INTERNAL char image_directory[PATH_MAX]; /* the run's, absolute */
extern INTERNAL char
    image_top_directory[PATH_MAX]; /* LIBTRACE_DIR: the same, or its parent for a later run */

/* The library was loaded by `libtrace attach`, so no name of ours comes before the C library's. */
extern INTERNAL bool image_library_is_late;

/* In the thread that `libtrace attach` has borrowed. Other threads are running, in any module. */
extern INTERNAL __thread bool image_is_attaching;

/* Takes a new id, and is not recorded until image_set_status. */
void image_reset(uint64_t id, uint32_t pid);
void image_set_status(struct image_status *status);

/* NULL when this image has no file. */
struct image_status *image_status(void);
uint64_t image_id(void);
uint32_t image_pid(void);
uint64_t image_microseconds(void); /* since its start */

/* False in a vfork child, which runs in this image's memory as another process. */
bool image_is_this_process(void);

/* For slow paths, which also run during the start. After a fork that no hook saw, this starts the child's
 * image. */
void image_ensure_started(void);

/* The same, and then whether the file takes records: false if recording never began or has ended for good. */
bool image_is_writable(void);

void image_note_lost_event(void);

/* Ends recording for good; the reports say from when and why. `error` is an errno or 0. */
void image_stop(enum stop_reason reason, int error);

/* Ends it with nothing to report. */
void image_close(void);

#endif
