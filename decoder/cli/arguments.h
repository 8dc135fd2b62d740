/* Turns a command line into checked values, by the command's tables of flags. */
#ifndef DECODER_CLI_ARGUMENTS_H
#define DECODER_CLI_ARGUMENTS_H

#include "decoder/cli/command.h"

/* Every flag of a command, `const struct flag *`, with --help last. The caller unrefs the array. */
GPtrArray *arguments_flags_of(const struct command *command);

/* `words` follow the command's name, are NULL-terminated, and must outlive the result. Call
 * arguments_deinit whether or not parsing succeeded. */
bool arguments_parse(struct arguments *arguments, const struct command *command, const char *const *words,
                     struct error *error);
void arguments_deinit(struct arguments *arguments);

#endif
