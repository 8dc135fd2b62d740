#include "decoder/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "decoder/base/cursor.h"
#include "decoder/base/out_of_memory.h"
#include "recorder/base/content_hash.h"
#include "recorder/format/stack_records.h"

enum {
    MAX_COMPRESSION_RATIO = 1100, /* zlib cannot pass it, and zstd does not on real sections */
    SUPPLEMENT_HEADER_SIZE = 3,   /* a version and a flag */
};

struct section {
    const char *name;
    uint64_t address;
    struct span stored, content;
    bool is_compressed, is_gnu_compressed;
    gsize is_read;
};

static bool map_image(struct elf_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof(Elf64_Ehdr))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    void *bytes =
        mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (bytes == MAP_FAILED && errno == ENOMEM)
        out_of_memory();
    close(descriptor);
    if (bytes == MAP_FAILED)
        return false;
    file->image = (struct span){bytes, status.st_size};
    file->modified_ns = modified_ns(&status);
    return true;
}

static struct span image_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->image.size || size > file->image.size - offset)
        return (struct span){0};
    return (struct span){file->image.bytes + offset, size};
}

static void list_sections(struct elf_file *file)
{
    GElf_Ehdr start;
    if (gelf_getehdr(file->elf, &start)) {
        file->section_count = start.e_shnum;
        file->is_damaged = !image_part(file, start.e_shoff, start.e_shnum * sizeof(Elf64_Shdr)).bytes;
    }
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return;
    for (Elf_Scn *entry = NULL; (entry = elf_nextscn(file->elf, entry));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(entry, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        struct section section = {
            .name = name,
            .address = header.sh_addr,
            .stored = image_part(file, header.sh_offset, header.sh_size),
            .is_compressed = header.sh_flags & SHF_COMPRESSED,
            .is_gnu_compressed = g_str_has_prefix(name, ".zdebug_"),
        };
        g_array_append_val(file->sections, section);
        file->has_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
        file->has_compressed_sections |= section.is_compressed || section.is_gnu_compressed;
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct elf_file *elf_file_open(const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    struct elf_file *file = g_new0(struct elf_file, 1);
    file->sections = g_array_new(FALSE, FALSE, sizeof(struct section));
    if (map_image(file, path))
        file->elf = elf_memory((char *)file->image.bytes, file->image.size);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || gelf_getclass(file->elf) != ELFCLASS64) {
        elf_file_close(file);
        return NULL;
    }
    file->path = g_strdup(path);
    GElf_Ehdr header;
    file->machine = gelf_getehdr(file->elf, &header) ? header.e_machine : EM_NONE;
    list_sections(file);

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = (struct span){(uint8_t *)id, MIN(id_size, BUILD_ID_MAX_SIZE)};
    const char *supplement;
    struct span supplement_id;
    if (id_size <= 0 && elf_file_supplement(file, &supplement, &supplement_id) && !*supplement)
        file->build_id = supplement_id;
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->sections->len; i++) {
        struct section *section = &g_array_index(file->sections, struct section, i);
        if (section->content.bytes != section->stored.bytes)
            g_free(section->content.bytes);
    }
    g_array_unref(file->sections);
    elf_end(file->elf);
    if (file->image.bytes)
        munmap(file->image.bytes, file->image.size);
    g_free(file->path);
    g_free(file);
}

/* From the end: a .dwo file has its type units, in sections of the same name, before its compile unit. */
static struct section *find_section(const struct elf_file *file, const char *name)
{
    for (size_t i = file->sections->len; i-- > 0;) {
        struct section *section = &g_array_index(file->sections, struct section, i);
        if (section->is_gnu_compressed ? strcmp(section->name + 2, name + 1) == 0
                                       : strcmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_has(const struct elf_file *file, const char *section)
{
    return file && find_section(file, section);
}

static bool read_compression_header(struct cursor *cursor, const struct section *section, Elf64_Chdr *header)
{
    if (section->is_compressed)
        return cursor_read(cursor, header, sizeof *header);
    uint64_t big_endian_size;
    if (!cursor_skip(cursor, strlen("ZLIB")) ||
        !cursor_read(cursor, &big_endian_size, sizeof big_endian_size))
        return false;
    *header = (Elf64_Chdr){.ch_type = ELFCOMPRESS_ZLIB, .ch_size = GUINT64_FROM_BE(big_endian_size)};
    return true;
}

static bool is_plain(const struct section *section)
{
    return !section->is_compressed && !section->is_gnu_compressed;
}

/* 0 if the section is damaged. */
static size_t content_size(const struct section *section)
{
    if (is_plain(section))
        return section->stored.size;
    struct cursor cursor = cursor_over(section->stored.bytes, section->stored.size, NULL);
    Elf64_Chdr header;
    bool is_sound = read_compression_header(&cursor, section, &header) &&
                    header.ch_size / MAX_COMPRESSION_RATIO <= cursor_left(&cursor);
    return is_sound ? header.ch_size : 0;
}

/* Not left to libelf, which reads zstd only since 0.189, and cannot work on two sections at once. */
static bool decompress(const struct section *section, struct span destination)
{
    struct cursor cursor = cursor_over(section->stored.bytes, section->stored.size, NULL);
    Elf64_Chdr header;
    if (!read_compression_header(&cursor, section, &header))
        return false;
    if (header.ch_type == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(destination.bytes, destination.size, cursor.next, cursor_left(&cursor)) ==
               destination.size;
    uLongf size = destination.size;
    return header.ch_type == ELFCOMPRESS_ZLIB &&
           uncompress(destination.bytes, &size, cursor.next, cursor_left(&cursor)) == Z_OK &&
           size == destination.size;
}

static struct span decompressed(const struct section *section)
{
    size_t size = content_size(section);
    struct span content = {g_malloc(size), size};
    if (content.bytes && decompress(section, content))
        return content;
    g_free(content.bytes);
    return (struct span){0};
}

static void note_damage(struct elf_file *file)
{
    __atomic_store_n(&file->is_damaged, true, __ATOMIC_RELAXED);
}

struct span elf_file_section(struct elf_file *file, const char *name)
{
    struct section *section = file ? find_section(file, name) : NULL;
    if (!section)
        return (struct span){0};
    if (g_once_init_enter(&section->is_read)) {
        section->content = is_plain(section) ? section->stored : decompressed(section);
        if (section->content.size == 0)
            note_damage(file);
        g_once_init_leave(&section->is_read, 1);
    }
    return section->content;
}

size_t elf_file_section_size(struct elf_file *file, const char *name)
{
    const struct section *section = find_section(file, name);
    size_t size = section ? content_size(section) : 0;
    if (section && size == 0)
        note_damage(file);
    return size;
}

bool elf_file_copy_section(struct elf_file *file, const char *name, struct span destination)
{
    const struct section *section = find_section(file, name);
    if (!section || destination.size != content_size(section))
        return false;
    if (is_plain(section)) {
        memcpy(destination.bytes, section->stored.bytes, destination.size);
    } else if (!decompress(section, destination)) {
        note_damage(file);
        return false;
    }
    return true;
}

uint64_t elf_file_section_address(const struct elf_file *file, const char *name)
{
    const struct section *section = find_section(file, name);
    return section ? section->address : 0;
}

uint64_t elf_file_content_hash(const struct elf_file *file, bool with_header)
{
    uint64_t hash = 0;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (!content_hash_covers(&segment))
            continue;
        size_t skipped = with_header || segment.p_offset > 0 ? 0 : sizeof(Elf64_Ehdr);
        struct span part = image_part(file, segment.p_offset + skipped, segment.p_filesz - skipped);
        if (!part.bytes)
            return 0;
        hash = content_hash_add(hash, part.bytes, part.size);
    }
    return hash;
}

bool elf_file_supplement(struct elf_file *file, const char **path, struct span *id)
{
    struct span link = elf_file_section(file, ".gnu_debugaltlink");
    bool is_standard = link.size == 0;
    if (is_standard)
        link = elf_file_section(file, ".debug_sup");
    struct cursor cursor = cursor_over(link.bytes, link.size, NULL);
    const uint8_t *name;
    if ((is_standard && !cursor_skip(&cursor, SUPPLEMENT_HEADER_SIZE)) || cursor_left(&cursor) == 0 ||
        !cursor_read_bytes(&cursor, strnlen((const char *)cursor.next, cursor_left(&cursor)) + 1, &name))
        return false;
    struct cursor rest = cursor;
    if (is_standard && !cursor_read_counted(&cursor, &rest))
        return false;
    *path = (const char *)name;
    *id = (struct span){(uint8_t *)rest.next, MIN(cursor_left(&rest), BUILD_ID_MAX_SIZE)};
    return id->size > 0;
}

char *span_hex(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}
