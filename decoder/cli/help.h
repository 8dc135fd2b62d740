/* The tables of commands, flags and settings as text: for a terminal, for man, and for shells. */
#ifndef DECODER_CLI_HELP_H
#define DECODER_CLI_HELP_H

#include "decoder/cli/command.h"

void help_print_overview(void);
void help_print_command(const struct command *command);

/* "-o, --output FILE". The caller frees it. */
char *help_flag_usage(const struct flag *flag);

void help_print_man_page(void);
void help_print_bash_completion(void);
void help_print_zsh_completion(void);

#endif
