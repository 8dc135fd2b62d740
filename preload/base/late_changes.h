/* What the command is to change in this process, or to change back (format/attach_protocol.h). Only the
 * thread that it has borrowed makes these lists. */
#ifndef PRELOAD_BASE_LATE_CHANGES_H
#define PRELOAD_BASE_LATE_CHANGES_H

#include "recorder/format/attach_protocol.h"

void late_changes_clear(void);

/* The same in a forked child, where a list may have been on the move. */
void late_changes_abandon(void);

void late_changes_add_code(const void *address, const void *original, const void *changed, size_t size);
void late_changes_add_word(const void *address, uint64_t original, uint64_t changed);
void late_changes_add_move(uintptr_t from, uintptr_t to);

/* False if there was no memory for all of them. */
bool late_changes_describe(struct attach_reply *reply);

#endif
