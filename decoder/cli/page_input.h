/* Runs the analyses that a page shows, as the commands would: for the whole run, and again for the largest
 * processes and threads. */
#ifndef DECODER_CLI_PAGE_INPUT_H
#define DECODER_CLI_PAGE_INPUT_H

#include "decoder/cli/input.h"
#include "decoder/report/html/page_contents.h"

/* `baseline` is NULL unless two runs are compared. page_contents_deinit is safe after a failure too. */
bool page_input_analyse(struct page_contents *contents, const struct input *input,
                        const struct input *baseline, const struct arguments *arguments, struct error *error);

#endif
