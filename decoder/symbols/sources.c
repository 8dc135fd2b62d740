#include "decoder/symbols/sources.h"

#include "decoder/base/whole_file.h"

#include <sys/stat.h>

#define PACKED_SOURCES PACK_FOLDER "/sources"

char *source_packed_path(const char *run_directory, const char *path)
{
    g_autofree char *from_root = g_canonicalize_filename(path, "/");
    return g_build_filename(run_directory, PACKED_SOURCES, from_root, NULL);
}

char *source_find(const struct search *search, const char *path)
{
    for (char **run = search->pack_directories; *run; run++) {
        g_autofree char *copy = source_packed_path(*run, path);
        if (g_file_test(copy, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&copy);
    }
    g_autofree char *in_root = search->sysroot ? path_in_root(search->sysroot, path) : NULL;
    return in_root && g_file_test(in_root, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&in_root)
                                                                   : g_strdup(path);
}

/* clang and rustc put the MD5 sum of each source in the line table. */
static bool line_table_has_checksum(struct elf_file *debug, const char *path)
{
    size_t size;
    g_autofree char *text = whole_file_read(path, WHOLE_TEXT_MAX_SIZE, &size);
    if (!text)
        return false;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    uint8_t digest[16];
    size_t digest_size = sizeof digest;
    g_checksum_update(checksum, (const uint8_t *)text, size);
    g_checksum_get_digest(checksum, digest, &digest_size);
    struct span lines = elf_file_section(debug, ".debug_line");
    return lines.size && memmem(lines.bytes, lines.size, digest, digest_size);
}

/* A packed source was checked when it was packed, and copying the recording has changed its time. */
static bool is_packed(const struct search *search, const char *source)
{
    for (char **run = search->pack_directories; *run; run++) {
        g_autofree char *folder = g_build_filename(*run, PACKED_SOURCES, NULL);
        if (g_str_has_prefix(source, folder))
            return true;
    }
    return false;
}

bool source_has_changed(const struct search *search, struct elf_file *debug, const char *source)
{
    int64_t built_ns = search->start_wall_ns;
    if (debug && (built_ns == 0 || debug->modified_ns < built_ns))
        built_ns = debug->modified_ns;
    struct stat status;
    if (built_ns == 0 || stat(source, &status) != 0 || !S_ISREG(status.st_mode) || is_packed(search, source))
        return false;
    return modified_ns(&status) > built_ns && !line_table_has_checksum(debug, source);
}
