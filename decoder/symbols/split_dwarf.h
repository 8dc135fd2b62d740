/* The part of a unit that -gsplit-dwarf left in a .dwo file or a .dwp package.
 *
 * libdw would look for it only where the build put it, and reads no packages before 0.191. So the part is
 * given to it as a file of its own, with the address table of its skeleton. One thing is left to the reader:
 * a range list that sets no base is relative to the skeleton's low address. */
#ifndef DECODER_SYMBOLS_SPLIT_DWARF_H
#define DECODER_SYMBOLS_SPLIT_DWARF_H

#include "decoder/symbols/dwarf_image.h"

extern const char *const split_sections[]; /* ends with NULL */

/* The file with the skeletons, and where each one's share of its address and range tables starts. */
struct skeletons {
    struct elf_file *file;
    GArray *address_bases, *range_bases; /* uint64_t */
};

void skeletons_init(struct skeletons *skeletons, struct elf_file *file);
void skeletons_add(struct skeletons *skeletons, Dwarf_Die *skeleton);
void skeletons_sort(struct skeletons *skeletons); /* after the last is added */
void skeletons_deinit(struct skeletons *skeletons);

struct split_unit {
    struct dwarf_image image;
    struct dwarf_view view;
    Dwarf_Die root;
};

/* Where the build put the part, or NULL if the unit is whole. The caller frees it. */
char *split_path(Dwarf_Die *skeleton, uint64_t *id);

/* Fails if `file` does not have the part with this id. */
bool split_unit_init(struct split_unit *split, struct elf_file *file, const struct skeletons *main,
                     Dwarf_Die *skeleton, uint64_t id);
void split_unit_deinit(struct split_unit *split);

#endif
