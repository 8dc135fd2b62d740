/* A command and its flags as tables. Parsing, help, completion and the man page are driven from them. */
#ifndef DECODER_CLI_COMMAND_H
#define DECODER_CLI_COMMAND_H

#include <glib.h>
#include <stdint.h>

#include "decoder/base/error.h"

enum exit_status { STATUS_DONE = 0, STATUS_CHECK_FAILED = 1, STATUS_USAGE = 2 };

enum flag_kind {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_LIST,   /* text that may be given several times */
    FLAG_CHOICE, /* one of the words in `value`, which are joined by '|' */
    FLAG_NUMBER,
    FLAG_SIZE,
    FLAG_DURATION,
};

/* A table of flags ends with {0}. */
struct flag {
    const char *name; /* without dashes */
    enum flag_kind kind;
    const char *value; /* as help shows it: "GLOB", "line|function" */
    const char *help;
    char letter; /* the short form, or 0 */
};

struct arguments {
    const struct command *command;
    const char *const *operands; /* NULL-terminated */
    size_t operand_count;
    GHashTable *values;
};

enum { COMMAND_MAX_FLAG_TABLES = 10 };

struct command {
    const char *name;
    const char *operands; /* as help shows them: "[RECORDING...]" */
    const char *summary;
    const char *description;
    const struct flag *flags[COMMAND_MAX_FLAG_TABLES];
    const char
        *refused_flag;       /* in a table that it shares: read, to say why it is refused, and never listed */
    bool always_scans;       /* the running processes, for leaks, as others do with --scan */
    bool operands_end_flags; /* the first operand starts another program's command line */
    /* Returns the exit status. A message left in `error` is printed as one line. */
    int (*run)(const struct arguments *arguments, struct error *error);
};

/* Values were checked when they were parsed. A flag that the command does not have reads as not given. */
bool arguments_has(const struct arguments *arguments, const char *name);
const char *arguments_text(const struct arguments *arguments, const char *name, const char *fallback);
const char *const *arguments_list(const struct arguments *arguments, const char *name); /* NULL-terminated */

/* A number, a size in bytes, a duration in nanoseconds, or a choice's position among its words. */
uint64_t arguments_number(const struct arguments *arguments, const char *name, uint64_t fallback);

#endif
