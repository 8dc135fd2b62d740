/* The turns in an image's life, for the hooks that see them. */
#ifndef RECORDER_IMAGE_LIFE_H
#define RECORDER_IMAGE_LIFE_H

#include "recorder/image/heritage.h"

/* Defined by the preloaded library, and called first of all when its first image starts. */
void life_prepare_library(void) __attribute__((weak));

/* From the library's constructor. */
void life_loaded(void);

/* Around a fork, in the thread that makes it. `result` is what the fork returned. */
void life_before_fork(void);
void life_after_fork(long result);

/* In a child that has just been forked, by whatever means. */
void life_notice_fork(void);

/* These do nothing in a vfork child. An exec or a daemon call that fails resumes the image. */
void life_end(enum image_ending ending, int status);
void life_resume(void);

/* Whether the images that this one starts are to be recorded. One that replaces it is, also with FOLLOW=0. */
bool life_passes_on(enum image_origin origin);

/* What to tell such an image. */
struct heritage life_heritage(enum image_origin origin, uint32_t launch);

/* Makes room in which recording can go on when the file cannot grow or system calls are forbidden. */
void life_set_aside(void);

/* The target is about to forbid reading the clock, to itself and its children. */
void life_give_up(void);

#endif
