/* What most commands start with: the recordings named on the command line, and their symbols. */
#ifndef DECODER_CLI_INPUT_H
#define DECODER_CLI_INPUT_H

#include "decoder/cli/command.h"
#include "decoder/read/recording.h"

extern const struct flag input_flags[]; /* --pid, --all-runs, --symbols, --sysroot */
extern const struct flag scan_flags[];  /* --scan */
extern const struct flag json_flags[];  /* --json */
extern const struct flag top_flags[];   /* --top */

struct input {
    struct recording *recording;
    struct symbols *symbols;
};

/* In the current directory. The caller frees it. */
char *input_newest_recording(struct error *error);

/* Opens the operands, or the newest recording in the current directory when there is none. */
bool input_open(struct input *input, const struct arguments *arguments, struct error *error);
bool input_open_paths(struct input *input, const char *const *paths, size_t path_count,
                      const struct arguments *arguments, struct error *error);
bool input_open_from(struct input *input, const char *const *paths, size_t path_count,
                     struct bookmark *bookmark, const struct arguments *arguments, struct error *error);
void input_close(struct input *input);

/* Opens the input, has `work` return the exit status, and closes it. */
typedef int input_work(const struct input *input, const struct arguments *arguments, struct error *error);
int input_run(input_work *work, const struct arguments *arguments, struct error *error);

/* --top if given; else every row for JSON and `text_rows` for text. */
size_t input_row_limit(const struct arguments *arguments, size_t text_rows);

#endif
