/* The flags that every command with a view of the heap shares, and the analysis that they ask for. */
#ifndef DECODER_CLI_HEAP_INPUT_H
#define DECODER_CLI_HEAP_INPUT_H

#include "decoder/analysis/heap/heap_rows.h"
#include "decoder/cli/input.h"

#define SUPPRESS_FLAG              \
    "suppress", FLAG_LIST, "FILE", \
        "Hide the leaks that this file's LeakSanitizer lines (leak:PATTERN) match", 0

extern const struct flag window_flags[];    /* --from, --to, --thread */
extern const struct flag heap_flags[];      /* --filter, --min-size, --suppress, --mappings */
extern const struct flag heap_fold_flags[]; /* --wrapper, --no-fold */

/* --from and --to, each a time or the name of a mark. One that is not given is 0. */
bool input_window(const struct input *input, const struct arguments *arguments, uint64_t *from, uint64_t *to,
                  struct error *error);

/* `wanted` holds what no flag says (split, track_releases, a thread), and may be NULL. */
struct heap_profile *input_heap_profile(const struct input *input, const struct arguments *arguments,
                                        const struct heap_options *wanted, struct error *error);

/* Fails, with the reason, unless the profile has a scan for leaks. */
bool input_require_scan(const struct heap_profile *profile, struct error *error);

struct heap_folding *input_heap_folding(const struct heap_profile *profile,
                                        const struct arguments *arguments);

#endif
