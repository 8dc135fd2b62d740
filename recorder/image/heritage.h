/* What an image is told through its environment: the settings, and its place in a run. */
#ifndef RECORDER_IMAGE_HERITAGE_H
#define RECORDER_IMAGE_HERITAGE_H

#include "recorder/format/settings.h"

/* The value of LIBTRACE_RUN. */
struct heritage {
    uint64_t run_id; /* 0: a new run */
    uint64_t parent_image_id;
    uint32_t run_number;
    uint32_t origin;
    uint32_t launch;
    uint32_t launcher_pid;
    int32_t descriptor;          /* the parent's file, for a child that cannot reach the directory; else -1 */
    uint32_t directory_checksum; /* a child that is given another LIBTRACE_DIR starts a run of its own */
};

enum {
    HERITAGE_TEXT_SIZE = 2 * sizeof(struct heritage) + 1,
    HERITAGE_COMPLAINT_SIZE = SETTING_COMPLAINT_SIZE + 64
};

/* The value in an entry "NAME=value" if it has this name, else NULL. */
const char *heritage_value(const char *entry, const char *name);

/* Not getenv: shells bring their own, and libc's finds nothing before it has started. */
const char *heritage_find(char *const *environment, const char *name);

/* Copies the values. False for a bad one; a complaint with true is about a variable that has no meaning. */
bool heritage_read_settings(char *const *environment, struct settings *settings, char *complaint);

void heritage_read(char *const *environment, struct heritage *heritage);

/* Returns the end of the text. */
char *heritage_write(char *text, struct heritage heritage, const char *directory);

#endif
