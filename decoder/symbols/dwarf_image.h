/* DWARF as libdw takes it: one whole ELF file in memory, with no section compressed. */
#ifndef DECODER_SYMBOLS_DWARF_IMAGE_H
#define DECODER_SYMBOLS_DWARF_IMAGE_H

#include <elfutils/libdw.h>

#include "decoder/symbols/elf_image.h"

struct dwarf_image {
    struct span bytes; /* empty if there is nothing to read */
    struct span lines; /* .debug_line, which may be edited until the first view is made */
    bool is_copy;
};

/* The file's own bytes. It must have no compressed section, and must outlast the image. */
void dwarf_image_borrow(struct dwarf_image *image, struct elf_file *file, const char *const *sections);

/* A new file with those of a NULL-terminated list of sections that `file` has, decompressed side by side. */
void dwarf_image_extract(struct dwarf_image *image, struct elf_file *file, const char *const *sections);

/* A new file with copies of the sections. */
void dwarf_image_join(struct dwarf_image *image, const struct elf_image *sections);

void dwarf_image_deinit(struct dwarf_image *image);

/* libdw's handles are not safe to share, so each thread has a view of its own over the same bytes. */
struct dwarf_view {
    Dwarf *dwarf; /* NULL if the image has no DWARF */
    Elf *elf;
};

void dwarf_view_init(struct dwarf_view *view, const struct dwarf_image *image);
void dwarf_view_deinit(struct dwarf_view *view);

#endif
