/* Unwind tables for the target's own unwinder, which meets an address in a copy when a signal arrives there.
 * Each table describes one frame that does nothing but stand in for the original: its caller is the original
 * code at the same place, as if interrupted. The module's own rules and handlers then apply. */
#ifndef PRELOAD_REWRITE_INSTALLED_SYNTHETIC_FDE_H
#define PRELOAD_REWRITE_INSTALLED_SYNTHETIC_FDE_H

#include "recorder/stacks/frames.h"

/* An .eh_frame_hdr that stays valid, or NULL if there is no room for more. Takes no lock. */
const void *synthetic_fde_table(struct original_address place);

#endif
