#include "decoder/symbols/elf_image.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "decoder/base/output_file.h"
#include "decoder/symbols/parallel.h"

void elf_image_add(struct elf_image *image, const char *name, struct span content)
{
    g_assert(image->count < IMAGE_MAX_SECTIONS);
    if (content.size == 0)
        return;
    image->sections[image->count].name = name;
    image->sections[image->count++].content = content;
}

struct section_list {
    struct elf_file *file;
    const char *const *names;
};

static void read_section(void *context, size_t index)
{
    struct section_list *list = context;
    elf_file_section(list->file, list->names[index]);
}

void elf_image_add_from(struct elf_image *image, struct elf_file *file, const char *const *names)
{
    size_t count = g_strv_length((char **)names);
    if (file && file->has_compressed_sections)
        parallel_for(count, read_section, &(struct section_list){file, names});
    for (size_t i = 0; i < count; i++)
        elf_image_add(image, names[i], elf_file_section(file, names[i]));
}

GByteArray *elf_image_headers(const struct elf_image *image, const struct elf_extent *extents, uint64_t flags)
{
    size_t count = image->count + 2;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = image->machine,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = count,
        .e_shstrndx = count - 1,
    };
    Elf64_Shdr sections[IMAGE_MAX_SECTIONS + 2] = {0};
    g_autoptr(GString) names = g_string_new_len("", 1);
    for (size_t i = 1; i < count; i++) {
        const char *name = i < count - 1 ? image->sections[i - 1].name : ".shstrtab";
        sections[i] = (Elf64_Shdr){.sh_name = names->len, .sh_type = SHT_PROGBITS, .sh_addralign = 1};
        g_string_append_len(names, name, strlen(name) + 1);
    }

    sections[count - 1].sh_type = SHT_STRTAB;
    sections[count - 1].sh_offset = sizeof header + count * sizeof *sections;
    sections[count - 1].sh_size = names->len;
    for (size_t i = 1; i < count - 1; i++) {
        sections[i].sh_flags = flags;
        sections[i].sh_offset = extents[i - 1].offset;
        sections[i].sh_size = extents[i - 1].size;
    }

    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(bytes, (const uint8_t *)sections, count * sizeof *sections);
    return g_byte_array_append(bytes, (const uint8_t *)names->str, names->len);
}

size_t elf_image_headers_size(const struct elf_image *image)
{
    static const struct elf_extent empty[IMAGE_MAX_SECTIONS];
    g_autoptr(GByteArray) headers = elf_image_headers(image, empty, 0);
    return headers->len;
}

struct compression {
    const struct elf_image *image;
    uint8_t *bytes[IMAGE_MAX_SECTIONS];
    size_t sizes[IMAGE_MAX_SECTIONS]; /* 0 on failure */
};

static void compress_section(void *context, size_t index)
{
    struct compression *compression = context;
    struct span content = compression->image->sections[index].content;
    Elf64_Chdr header = {.ch_type = ELFCOMPRESS_ZSTD, .ch_size = content.size, .ch_addralign = 1};
    size_t capacity = ZSTD_compressBound(content.size);
    uint8_t *bytes = compression->bytes[index] = g_malloc(sizeof header + capacity);
    memcpy(bytes, &header, sizeof header);

    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        return;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(zstd, bytes + sizeof header, capacity, content.bytes, content.size);
    compression->sizes[index] = ZSTD_isError(size) ? 0 : sizeof header + size;
    ZSTD_freeCCtx(zstd);
}

static bool write_compressed(const struct compression *compression, const char *path, struct error *error)
{
    struct elf_extent extents[IMAGE_MAX_SECTIONS];
    size_t offset = elf_image_headers_size(compression->image);
    for (size_t i = 0; i < compression->image->count; i++) {
        if (compression->sizes[i] == 0)
            return error_set(error, "%s: out of memory", path);
        extents[i] = (struct elf_extent){offset, compression->sizes[i]};
        offset += compression->sizes[i];
    }
    struct output_file file;
    if (!output_file_open(&file, path, error))
        return false;
    g_autoptr(GByteArray) headers = elf_image_headers(compression->image, extents, SHF_COMPRESSED);
    fwrite(headers->data, 1, headers->len, file.stream);
    for (size_t i = 0; i < compression->image->count; i++)
        fwrite(compression->bytes[i], 1, compression->sizes[i], file.stream);
    return output_file_commit(&file, error);
}

bool elf_image_write(const struct elf_image *image, const char *path, int64_t time_ns, struct error *error)
{
    struct compression compression = {.image = image};
    parallel_for(image->count, compress_section, &compression);
    bool written = write_compressed(&compression, path, error);
    for (size_t i = 0; i < image->count; i++)
        g_free(compression.bytes[i]);

    struct timespec time = {time_ns / 1000000000, time_ns % 1000000000};
    if (written)
        utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0);
    return written;
}
