/* What hooks ask of the rewriter. This and entry_patch.h are all that is used from outside rewrite/. They
 * keep errno, and all but the last may be called from a signal handler. */
#ifndef PRELOAD_REWRITE_REWRITER_H
#define PRELOAD_REWRITE_REWRITER_H

#include "recorder/stacks/frames.h"

/* Whether any module has been looked at. Until then no address is in a copy. */
bool rewriter_has_copies(void);

/* Whether an address is in the code or read-only data of a rewritten module. */
bool rewriter_has_rewritten(uintptr_t address);

/* What an address in a copy stands for; all zero for any other address. */
struct original_address rewriter_find_original(uintptr_t address);

/* An .eh_frame_hdr that leads an unwinder from the copy to this original, or NULL if no more can be made. */
const void *rewriter_unwind_table(struct original_address address);

/* The program is about to change its own code or its protection, and gets the functions there back. */
void rewriter_before_protect(uintptr_t address, size_t size, int protection);
void rewriter_before_write(uintptr_t address, size_t size);

/* Probes write code through a descriptor. The program is about to start a thread that libc will not know of,
 * to use this number, or to install a seccomp filter. */
void rewriter_before_thread(void);
void rewriter_vacate(int descriptor);
void rewriter_before_filter(void);

/* Probes need to write code for as long as they are in. The first tells whether the seccomp filters allow
 * that; the second takes them out before the program forbids it. */
bool rewriter_can_go_on(void);
void rewriter_before_ban(void);

/* Names in the recording the selected modules that have had no turn. Takes the loader's lock. */
void rewriter_before_unload(void);

#endif
