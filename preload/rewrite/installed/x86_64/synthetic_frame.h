/* This processor's part of a synthetic FDE. */
#ifndef PRELOAD_REWRITE_INSTALLED_X86_64_SYNTHETIC_FRAME_H
#define PRELOAD_REWRITE_INSTALLED_X86_64_SYNTHETIC_FRAME_H

#include "dwarf_registers.h"

enum { SYNTHETIC_RETURN_COLUMN = DWARF_PROGRAM_COUNTER };

/* For what our code has pushed, if an unwinder needs it. */
#define SYNTHETIC_SHIFTED_RULES ""

#endif
