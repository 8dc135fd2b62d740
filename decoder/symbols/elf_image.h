/* ELF files that hold nothing but chosen sections: in memory for libdw, on disk for a pack. */
#ifndef DECODER_SYMBOLS_ELF_IMAGE_H
#define DECODER_SYMBOLS_ELF_IMAGE_H

#include <elfutils/libdw.h>

#include "decoder/base/error.h"
#include "decoder/symbols/elf_file.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

enum { IMAGE_MAX_SECTIONS = 20 };

struct elf_image {
    size_t count;
    struct {
        const char *name;
        struct span content;
    } sections[IMAGE_MAX_SECTIONS];
};

/* Empty content is left out. Neither name nor content is copied. */
void elf_image_add(struct elf_image *image, const char *name, struct span content);

/* Adds those of a NULL-terminated list of sections that the file has, decompressing them side by side. */
void elf_image_add_from(struct elf_image *image, struct elf_file *file, const char *const *names);

/* With compressed and checksummed sections, and `time_ns` as the file's time. */
bool elf_image_write(const struct elf_image *image, const char *path, int64_t time_ns, struct error *error);

/* libdw's handles are not safe to share, so each thread has a view of its own over the same bytes. */
struct dwarf_view {
    Dwarf *dwarf; /* NULL if the image has no DWARF */
    Elf *elf;
    GByteArray *headers;
};

void dwarf_view_init(struct dwarf_view *view, const struct elf_image *image);
void dwarf_view_deinit(struct dwarf_view *view);

#endif
