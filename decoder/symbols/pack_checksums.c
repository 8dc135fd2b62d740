/* list := (checksum " " path-within-the-pack NUL)* checksum, each checksum a CRC32C in 8 hex digits. The last
 * is of all that comes before it. */
#include "decoder/symbols/pack_checksums.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "decoder/base/output_file.h"
#include "decoder/base/whole_file.h"
#include "decoder/symbols/search.h"
#include "recorder/base/checksum.h"

#define LIST_NAME "checksums"

enum { DIGITS = 8, READ_SIZE = 64 << 10 };

static bool checksum_file(const char *path, uint32_t *checksum)
{
    int descriptor = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    g_autofree uint8_t *bytes = g_malloc(READ_SIZE);
    ssize_t size;
    for (*checksum = CHECKSUM_SEED; (size = read(descriptor, bytes, READ_SIZE)) > 0;)
        *checksum = checksum_bytes(*checksum, bytes, (size_t)size);
    close(descriptor);
    return size == 0;
}

static bool spells(const char *text, uint32_t checksum)
{
    char digits[DIGITS + 1];
    g_snprintf(digits, sizeof digits, "%08x", checksum);
    return strncmp(text, digits, DIGITS) == 0;
}

/* NULL unless it is intact. `size` leaves out the last checksum. */
static char *read_list(const char *path, size_t *size)
{
    g_autofree char *list = whole_file_read(path, WHOLE_TEXT_MAX_SIZE, size);
    if (!list || *size < DIGITS)
        return NULL;
    *size -= DIGITS;
    return spells(list + *size, checksum_bytes(CHECKSUM_SEED, list, *size)) ? g_steal_pointer(&list) : NULL;
}

/* Packing again makes up for what is missing, but would take a changed file for true. */
static GPtrArray *find_faults(const char *folder, bool with_missing)
{
    GPtrArray *faults = g_ptr_array_new_with_free_func(g_free);
    size_t size = 0;
    g_autofree char *list_path = g_build_filename(folder, LIST_NAME, NULL);
    g_autofree char *list = read_list(list_path, &size);
    if (!list && with_missing && g_file_test(folder, G_FILE_TEST_IS_DIR))
        g_ptr_array_add(faults, g_strdup_printf("%s is missing or damaged; pack again", list_path));
    for (size_t at = 0; list && at < size && strlen(list + at) > DIGITS; at += strlen(list + at) + 1) {
        g_autofree char *path = g_build_filename(folder, list + at + DIGITS + 1, NULL);
        uint32_t checksum;
        bool is_read = checksum_file(path, &checksum);
        if (is_read && !spells(list + at, checksum))
            g_ptr_array_add(faults, g_strdup_printf("%s is damaged; remove it and pack again", path));
        else if (!is_read && with_missing)
            g_ptr_array_add(faults, g_strdup_printf("%s is missing or unreadable; pack again", path));
    }
    return faults;
}

GPtrArray *pack_checksums_check(const char *run_directory)
{
    g_autofree char *folder = g_build_filename(run_directory, PACK_FOLDER, NULL);
    return find_faults(folder, true);
}

static void list_files(GString *list, const char *path, size_t prefix_length)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        uint32_t checksum;
        if (strcmp(file + prefix_length, LIST_NAME) == 0 || g_file_test(file, G_FILE_TEST_IS_SYMLINK))
            continue;
        if (!checksum_file(file, &checksum)) {
            list_files(list, file, prefix_length);
            continue;
        }
        g_string_append_printf(list, "%08x %s", checksum, file + prefix_length);
        g_string_append_c(list, '\0');
    }
}

static bool write_list(const char *folder, GString *list, struct error *error)
{
    g_autofree char *path = g_build_filename(folder, LIST_NAME, NULL);
    struct output_file file;
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return error_set(error, "%s: %s", folder, g_strerror(errno));
    if (!output_file_open(&file, path, error))
        return false;
    g_string_append_printf(list, "%08x", checksum_bytes(CHECKSUM_SEED, list->str, list->len));
    fwrite(list->str, 1, list->len, file.stream);
    return output_file_commit(&file, error);
}

bool pack_checksums_clear(const char *run_directory, struct error *error)
{
    g_autofree char *folder = g_build_filename(run_directory, PACK_FOLDER, NULL);
    g_autoptr(GPtrArray) faults = find_faults(folder, false);
    g_autoptr(GString) list = g_string_new(NULL);
    return faults->len > 0 ? error_set(error, "%s", (char *)faults->pdata[0])
                           : write_list(folder, list, error);
}

bool pack_checksums_write(const char *run_directory, struct error *error)
{
    g_autofree char *folder = g_build_filename(run_directory, PACK_FOLDER, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    list_files(list, folder, strlen(folder) + 1);
    return write_list(folder, list, error);
}
