/* Unwind tables for the target's own unwinder, which meets an address in a copy when a signal arrives there.
 * Each holds one synthetic FDE, for a frame that exists only to lead to the original: its caller is the
 * original code at the same instruction, as if interrupted. The module's own rules and handlers then apply.
 */
#ifndef PRELOAD_REWRITE_INSTALLED_SYNTHETIC_FDE_H
#define PRELOAD_REWRITE_INSTALLED_SYNTHETIC_FDE_H

#include "recorder/stacks/frames.h"

/* An .eh_frame_hdr that stays valid, or NULL if all slots are taken. Takes no lock. */
const void *synthetic_fde_table(struct original_address address);

#endif
