/* An image's life cycle: start, fork, exec and end, for the hooks that see them. */
#ifndef RECORDER_SESSION_SESSION_H
#define RECORDER_SESSION_SESSION_H

#include "recorder/format/attach_protocol.h"
#include "recorder/session/inherited_environment.h"
#include "recorder/state/observers.h"

/* The preloaded library defines these two. The function is called first of all when its first image starts.
 * The observers, up to a NULL, are called after the recorder's own. */
void session_prepare_library(void) __attribute__((weak));
extern INTERNAL const struct observer *const session_library_observers[] __attribute__((weak));

/* From the library's constructor. */
void session_loaded(void);

/* Around a fork, in the thread that makes it. `result` is what the fork returned. */
void session_before_fork(void);
void session_after_fork(long result);

/* In a child that has just been forked, by whatever means. */
void session_notice_fork(void);

/* These do nothing in a vfork child. An exec or a daemon call that fails resumes the image. */
void session_end(enum image_ending ending, int status);
void session_resume(void);

/* Whether the images that this one starts are to be recorded. One that replaces it is, also with FOLLOW=0. */
bool session_passes_on(enum image_origin origin);

/* What to tell such an image. */
struct inherited_run session_inherited_run(enum image_origin origin, uint32_t launch);

/* Reserves file space and memory in which recording can go on when the file cannot grow or system calls are
 * forbidden. */
void session_set_aside(void);

/* The target is about to forbid reading the clock, to itself and its children. */
void session_give_up(void);

/* These are the steps of format/attach_protocol.h, and need signals blocked. The first two are for a process
 * that has no image, and return NULL or what went wrong. The second starts one, and closes both descriptors.
 */
const char *session_take_settings(const struct attach_request *request);
const char *session_attach(const struct attach_request *request, int lock, int descriptor);
void session_withdraw(void);
void session_release(void);

#endif
