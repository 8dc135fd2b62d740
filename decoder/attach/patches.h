/* Makes the changes that the library has listed, or takes them back, at one moment for all threads. */
#ifndef DECODER_ATTACH_PATCHES_H
#define DECODER_ATTACH_PATCHES_H

#include "decoder/attach/target.h"

struct patches {
    GArray *changes; /* struct memory_change */
    GArray *moves;   /* struct thread_move */
    bool moves_functions;
};

/* While the library waits. Clear it in either case. */
bool patches_read(struct patches *patches, const struct target *target, const struct attach_reply *reply);
void patches_clear(struct patches *patches);

/* Those that are as wanted already are left alone. */
bool patches_switch(struct patches *patches, struct target *target, bool are_wanted, struct error *error);

#endif
