/* ELF files that hold nothing but chosen sections: in memory for libdw, on disk for a pack. */
#ifndef DECODER_SYMBOLS_ELF_IMAGE_H
#define DECODER_SYMBOLS_ELF_IMAGE_H

#include "decoder/base/error.h"
#include "decoder/symbols/elf_file.h"

enum { IMAGE_MAX_SECTIONS = 20 };

struct elf_image {
    uint16_t machine; /* of the file that the sections come from */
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

struct elf_extent {
    uint64_t offset, size;
};

/* How a file starts: the ELF header, the section headers and their names. Each section has an extent. */
GByteArray *elf_image_headers(const struct elf_image *image, const struct elf_extent *extents,
                              uint64_t flags);
size_t elf_image_headers_size(const struct elf_image *image);

/* With compressed and checksummed sections, and `time_ns` as the file's time. */
bool elf_image_write(const struct elf_image *image, const char *path, int64_t time_ns, struct error *error);

#endif
