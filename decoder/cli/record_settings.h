/* What `record` and `attach` share: a flag for each setting, and the library that goes with this command. */
#ifndef DECODER_CLI_RECORD_SETTINGS_H
#define DECODER_CLI_RECORD_SETTINGS_H

#include <sys/types.h>

#include "decoder/cli/command.h"
#include "recorder/base/settings.h"

extern const struct flag setting_flags[];

/* From the flags, and else from the variables. */
bool record_settings_read(const struct arguments *arguments, struct settings *settings, struct error *error);

/* The caller frees these two. The library's path is absolute, or NULL on failure. */
char *record_settings_directory(const struct settings *settings, const char *program, pid_t pid);
char *record_find_library(struct error *error);

/* As a shell needs it, in a command that we suggest. */
char *record_quote_directory(const char *directory);

#endif
