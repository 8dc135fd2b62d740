/* One screen: what ran, how it ended, the top findings of each kind, and the commands to try next. */
#ifndef DECODER_REPORT_COMBINED_OVERVIEW_REPORT_H
#define DECODER_REPORT_COMBINED_OVERVIEW_REPORT_H

#include "decoder/analysis/combined/profiles.h"

/* `operands` names the recordings as the user did, for the next commands. It ends with NULL. */
void overview_print(const struct profiles *profiles, const char *const *operands);
void overview_print_json(const struct profiles *profiles, const char *const *operands);

/* What ran, for how long, and how it ended. */
void overview_print_run(const struct recording *recording);

#endif
