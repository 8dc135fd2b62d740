/* Says before a recording begins what this processor makes of its settings. */
#ifndef DECODER_CLI_RECORD_WARNINGS_H
#define DECODER_CLI_RECORD_WARNINGS_H

#include "recorder/base/settings.h"

/* `program` is the path of what will be run, or NULL. */
void record_warn(const struct settings *settings, const char *program);

#endif
