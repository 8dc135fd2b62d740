/* Writes or takes out the jumps that the library has prepared, at one moment for all threads. */
#ifndef DECODER_ATTACH_PATCHES_H
#define DECODER_ATTACH_PATCHES_H

#include "decoder/attach/visit.h"

/* The visit's thread must be stopped. Those that are as wanted already are left alone. */
bool patches_switch(struct visit *visit, const struct attach_reply *reply, bool are_wanted,
                    struct error *error);

#endif
