/* Every command, in the order that help lists them. */
#ifndef DECODER_CLI_COMMANDS_H
#define DECODER_CLI_COMMANDS_H

#include "decoder/cli/command.h"

/* NULL-terminated. */
extern const struct command *const commands[];

/* Fails with the nearest name. */
const struct command *commands_find(const char *name, struct error *error);

#endif
