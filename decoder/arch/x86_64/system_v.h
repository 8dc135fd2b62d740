/* Where the System V ABI for x86-64 passes arguments and results. */
#ifndef DECODER_ARCH_X86_64_SYSTEM_V_H
#define DECODER_ARCH_X86_64_SYSTEM_V_H

#include "decoder/base/processor.h"

enum { SYSTEM_V_RAX = 0, SYSTEM_V_RDX = 1, SYSTEM_V_RSP = 7, SYSTEM_V_XMM0 = 17 };

extern const struct named_register system_v_integer_arguments[];

/* Stops at the first type that it does not know, as that may move all the later ones. */
void system_v_place_values(struct prototype *prototype);

#endif
