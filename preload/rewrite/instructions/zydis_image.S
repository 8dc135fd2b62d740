/* The system's libZydis.so, laid out as a loader would map it (embedded_library.h). zydis_segments.inc has a
 * SEGMENT line for each of its loadable segments. */

.macro  SEGMENT offset, address, file_size, memory_size
        .org    \address
        .incbin ZYDIS_LIBRARY, \offset, \file_size
        .org    \address + \memory_size
.endm

        .section libtrace_zydis, "ax", @progbits
        .p2align 12
        .globl  zydis_image
        .hidden zydis_image
zydis_image:
#include "zydis_segments.inc"
        .p2align 12, 0

        .section .note.GNU-stack, "", @progbits
