/* What an image is told through its environment: the settings, and which run it belongs to. */
#ifndef RECORDER_SESSION_INHERITED_ENVIRONMENT_H
#define RECORDER_SESSION_INHERITED_ENVIRONMENT_H

#include "recorder/base/settings.h"

/* The value of LIBTRACE_RUN. */
struct inherited_run {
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
    INHERITED_RUN_TEXT_SIZE = 2 * sizeof(struct inherited_run) + 1,
    INHERITED_COMPLAINT_SIZE = SETTING_COMPLAINT_SIZE + 64
};

/* Copies the values. False for a bad one; a complaint with true is about a variable that has no meaning. */
bool inherited_settings_read(char *const *environment, struct settings *settings, char *complaint);

void inherited_run_read(char *const *environment, struct inherited_run *inherited);

/* Returns the end of the text. */
char *inherited_run_write(char *text, struct inherited_run inherited, const char *directory);

#endif
