/* What --fail-if and --fail-under share: neither passes on a figure that lost data has made wrong. */
#ifndef DECODER_CLI_GATE_H
#define DECODER_CLI_GATE_H

#include "decoder/cli/command.h"
#include "decoder/read/recording.h"

extern const struct flag gate_flags[]; /* --allow-incomplete */

/* Whether the figures of these kinds (enum recording_content) may pass a gate. Ask once they are worked out,
 * as that is when most losses are found. */
bool gate_trusts(const struct recording *recording, unsigned contents, const struct arguments *arguments,
                 struct error *error);

#endif
