/* Keeps what a scan needs to know of this process (format/scan_anchor.h). It is kept whenever the heap is
 * recorded, as the command may come to scan at any time. */
#ifndef RECORDER_LEAKS_ANCHOR_H
#define RECORDER_LEAKS_ANCHOR_H

#include "recorder/elf/module.h"
#include "recorder/format/leak_records.h"
#include "recorder/format/scan_anchor.h"

const struct scan_anchor *anchor_address(void);

/* With SCAN_BEGAN_LATE, scans allow for blocks that were never seen. */
void anchor_add_flag(enum scan_flag flag);

void anchor_note_python(struct scan_python python);

/* An allocator counts only in a library of its own: in a larger one, its memory and the program's cannot be
 * told apart. */
enum module_role anchor_role_of(const struct loaded_module *module);

/* What an allocator maps for itself is no root. `caller` is the return address of the call. Tell of an
 * unmapping before it is done. */
void anchor_note_mapped(uintptr_t caller, const void *start, size_t size);
void anchor_note_allocator_range(const void *start, size_t size);
void anchor_note_unmapping(const void *start, size_t size);

/* The break is the allocator's, except for what the program takes of it. */
void anchor_note_break_raised(uintptr_t caller, const void *start, size_t size);

#endif
