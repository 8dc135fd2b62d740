/* An ELF file's identity and its sections by name. Safe from any thread once open. */
#ifndef DECODER_SYMBOLS_ELF_FILE_H
#define DECODER_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

#include "decoder/base/location.h"
#include "decoder/base/span.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

struct elf_file {
    char *path;
    struct span image; /* a private mapping: writes do not reach the file */
    int64_t modified_ns;
    struct span build_id;
    uint16_t machine; /* e_machine */
    Elf *elf;
    GArray *sections;
    bool has_code; /* false for a separate debug file */
    bool has_compressed_sections;
    size_t section_count;
    bool is_damaged; /* it is cut short, or a section that was asked for could not be read */
};

static inline int64_t modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;
}

/* NULL unless the path is a regular 64-bit ELF file. */
struct elf_file *elf_file_open(const char *path);
void elf_file_close(struct elf_file *file);

bool elf_file_has(const struct elf_file *file, const char *section);

/* Decompressed on first use; empty if absent or damaged. */
struct span elf_file_section(struct elf_file *file, const char *section);

/* The same in two steps, for a caller that has memory for it. Absent or damaged is 0, and false. */
size_t elf_file_section_size(struct elf_file *file, const char *section);
bool elf_file_copy_section(struct elf_file *file, const char *section, struct span destination);

uint64_t elf_file_section_address(const struct elf_file *file, const char *section);

/* What the recorder notes for a module that has no build id. Stripping changes only the ELF header, so a
 * hash without it is the same before and after. */
uint64_t elf_file_content_hash(const struct elf_file *file, bool with_header);

/* The file into which dwz moved what several debug files shared. In that file itself, the path is empty. */
bool elf_file_supplement(struct elf_file *file, const char **path, struct span *id);

/* The caller frees it. */
char *span_hex(const uint8_t *bytes, size_t size);

#endif
