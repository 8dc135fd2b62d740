/* Takes the patches of some groups out of a module, while other threads may be running them. The copy stays,
 * as a thread may be in it; such a thread comes back to the original at its next call or return. */
#ifndef PRELOAD_REWRITE_GIVE_BACK_RESTORE_H
#define PRELOAD_REWRITE_GIVE_BACK_RESTORE_H

#include "preload/rewrite/installed/copies.h"

/* Of the groups that are leaving or repairing. False if the system refused; the code still runs then. */
bool restore_groups(const struct module_copy *copy);

/* The program gives these pages a protection, which restore_groups must keep. */
void restore_note_protection(struct module_copy *copy, uint32_t start, uint32_t end, int protection);

/* Whether the program has made the page of this offset writable. */
bool restore_can_write(const struct module_copy *copy, uint32_t offset);

#endif
