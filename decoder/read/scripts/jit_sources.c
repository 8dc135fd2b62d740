#include "decoder/read/scripts/jit_sources.h"

#include <sys/stat.h>
#include <unistd.h>

#include "decoder/base/compare.h"
#include "decoder/read/mapped_input.h"
#include "decoder/read/scripts/image_scripts.h"
#include "decoder/read/store/run.h"
#include "recorder/format/jitdump.h"

/* A killed process may have lived on for a while after its last event. */
enum { NS_PER_SECOND = 1000000000, SECONDS_AFTER_END = 60 };

static void read_file(struct image *image, struct jit_code *code, enum piece_kind kind, const void *bytes,
                      size_t size)
{
    struct error error;
    struct cursor cursor = cursor_over(bytes, size, &error);
    if (!(kind == PIECE_JITDUMP ? jit_code_read_jitdump(code, cursor) : jit_code_read_perf_map(code, cursor)))
        problems_add_note(&image->recording->problems, "the %s of process %u: %s",
                          kind == PIECE_JITDUMP ? "jitdump" : "perf map", image->identity.pid, error.message);
}

static int compare_pieces(const void *first, const void *second)
{
    const struct stored_piece *a = first, *b = second;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->offset, b->offset);
}

/* A file is copied again after an exec that failed, so the last of a kind is the one to read. */
static bool read_stored(struct image *image, struct jit_code *code, enum piece_kind kind)
{
    GArray *pieces = image_scripts(image)->pieces;
    g_autoptr(GByteArray) joined = g_byte_array_new();
    for (unsigned i = 0; pieces && i < pieces->len; i++) {
        const struct stored_piece *piece = &g_array_index(pieces, struct stored_piece, i);
        if (piece->kind == kind && piece->offset == 0)
            g_byte_array_set_size(joined, 0);
        if (piece->kind == kind && piece->offset == joined->len)
            g_byte_array_append(joined, g_bytes_get_data(piece->bytes, NULL), g_bytes_get_size(piece->bytes));
    }
    if (joined->len)
        read_file(image, code, kind, joined->data, joined->len);
    return joined->len > 0;
}

static bool read_from_disk(struct image *image, struct jit_code *code, enum piece_kind kind, const char *path)
{
    struct error error;
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? mapped_input_open(path, &error) : NULL;
    if (file)
        read_file(image, code, kind, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return file != NULL;
}

/* Another process may have had the same pid, and anyone can put a file in /tmp. */
static bool was_written_by(const struct run_image *image, const char *path)
{
    struct stat status, own;
    uint64_t start = image->image.identity.start.wall_ns / NS_PER_SECOND;
    uint64_t end = start + (image->process.end_time - image->process.start_time) / NS_PER_SECOND;
    return lstat(path, &status) == 0 && stat(image->image.path, &own) == 0 && status.st_uid == own.st_uid &&
           (uint64_t)status.st_mtime + 1 >= start &&
           (image->is_running || (uint64_t)status.st_mtime <= end + SECONDS_AFTER_END);
}

static void read_kind(struct image *image, struct jit_code *code, enum piece_kind kind)
{
    const struct run_image *own = run_image_of(image);
    g_autofree char *name = kind == PIECE_JITDUMP ? g_strdup_printf(JITDUMP_NAME, image->identity.pid)
                                                  : g_strdup_printf(PERF_MAP_NAME, image->identity.pid);
    g_autofree char *directory = g_path_get_dirname(image->path);
    g_autofree char *beside = g_build_filename(directory, name, NULL);
    g_autofree char *left = g_build_filename("/tmp", name, NULL);
    if (!read_from_disk(image, code, kind, beside) && !read_stored(image, code, kind) &&
        own->state.ending == ENDING_NONE && was_written_by(own, left))
        read_from_disk(image, code, kind, left);
}

void jit_sources_read(struct image *image, struct jit_code *code)
{
    struct image_scripts *scripts = image_scripts(image);
    code->v8_major = scripts->v8_major;
    code->v8_minor = scripts->v8_minor;
    if (scripts->pieces)
        g_array_sort(scripts->pieces, compare_pieces);
    /* A jitdump has all that a perf map has, and the times too. */
    read_kind(image, code, PIECE_JITDUMP);
    if (code->pieces->len == 0)
        read_kind(image, code, PIECE_PERF_MAP);
    if (scripts->pieces)
        g_array_set_size(scripts->pieces, 0);
    jit_code_sort(code);
}
