/* An independent recording of a tree's state so far. It appears whole or not at all. */
#include "recorder/base/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <unistd.h>

#include "decoder/analysis/inventory.h"
#include "decoder/control/control.h"
#include "decoder/control/session.h"
#include "decoder/read/open/recording_open.h"
#include "decoder/read/store/corrections.h"
#include "decoder/symbols/search.h"

enum { MOST_ROUNDS = 3, MOST_COPIES = 4, WALK_DESCRIPTORS = 8 };

struct file_copy {
    struct snapshot snapshot;
    struct storage original;
    int descriptor;
};

struct tree_copy {
    struct session session;
    uint32_t pid;
    const char *out;
    uint64_t ticks;
    GHashTable *copied; /* names */
    unsigned count;
};

static void read_side(struct snapshot *snapshot, enum snapshot_side side, uint64_t offset, void *data,
                      size_t size)
{
    const struct file_copy *copy = (struct file_copy *)snapshot;
    ssize_t done = side == SNAPSHOT_COPY ? pread(copy->descriptor, data, size, (off_t)offset)
                                         : (ssize_t)storage_read(&copy->original, offset, data, size);
    done = MAX(done, 0);
    memset((uint8_t *)data + done, 0, size - (size_t)done);
}

static bool write_copy(struct snapshot *snapshot, uint64_t offset, const void *data, size_t size)
{
    errno = ENOSPC;
    return pwrite(((struct file_copy *)snapshot)->descriptor, data, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_as_it_is(struct file_copy *copy)
{
    uint8_t *bytes = copy->snapshot.bytes;
    for (uint64_t offset = 0, size;
         (size = storage_read(&copy->original, offset, bytes, sizeof copy->snapshot.bytes)); offset += size) {
        if (!write_copy(&copy->snapshot, offset, bytes, size))
            return false;
    }
    return true;
}

static bool copy_running(struct file_copy *copy, const struct run *run, uint64_t ticks)
{
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS;
         attempt++, ticks = timebase_ticks_now(run->has_kernel_clock)) {
        if (snapshot_take(&copy->snapshot, ticks))
            return true;
        if (!copy->snapshot.was_overtaken || ftruncate(copy->descriptor, 0) != 0)
            break;
    }
    return false;
}

/* `ticks` is 0, and `run` unused, for a file that no longer changes. One that has been deleted meanwhile is
 * left out. */
static bool copy_file(const char *from, const char *to, const struct run *run, uint64_t ticks,
                      struct error *error)
{
    g_autofree struct file_copy *copy = g_new0(struct file_copy, 1);
    copy->snapshot.read = read_side;
    copy->snapshot.write = write_copy;
    copy->original.path = from;
    if (storage_descriptor(&copy->original) < 0)
        return errno == ENOENT || error_set(error, "%s: %s", from, g_strerror(errno));
    copy->descriptor = open(to, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool is_done = copy->descriptor >= 0 && (ticks ? copy_running(copy, run, ticks) : copy_as_it_is(copy));
    if (copy->snapshot.was_overtaken)
        error_set(error, "%s: its ring goes round faster than it can be copied; raise LIBTRACE_MAX_SIZE",
                  from);
    else if (!is_done)
        error_set(error, "cannot copy %s: %s", from, g_strerror(errno));
    if (copy->descriptor >= 0)
        close(copy->descriptor);
    storage_deinit(&copy->original);
    return is_done;
}

static bool copy_into(const struct tree_copy *tree, const char *from, uint64_t ticks, struct error *error)
{
    g_autofree char *name = g_path_get_basename(from), *to = g_build_filename(tree->out, name, NULL);
    return copy_file(from, to, &tree->session.run, ticks, error);
}

/* The ring's budget deletes a process's file before its corrections. Copied in the other order, a file never
 * comes without them. */
static bool copy_images(struct tree_copy *tree, const struct run_file *file, struct error *error)
{
    bool is_running = false;
    unsigned wanted = 0;
    for (unsigned index = 0; index < file->images->len; index++) {
        const struct run_image *image = g_ptr_array_index(file->images, index);
        g_autofree char *corrections = corrections_path(image);
        bool is_wanted = !tree->pid || image->image.identity.pid == tree->pid;
        if (is_wanted && !copy_into(tree, corrections, 0, error))
            return false;
        is_running |= image->is_running;
        wanted += is_wanted;
    }
    tree->count += wanted;
    return (tree->pid && wanted == 0) ||
           copy_into(tree, file->storage.path, is_running ? tree->ticks : 0, error);
}

static bool serves_the_run(const char *name)
{
    return strcmp(name, RING_DELETED_FILE) == 0 || strcmp(name, SNAPSHOT_PARTIAL_FILE) == 0 ||
           g_str_has_suffix(name, LAYOUT_FILE_SUFFIX);
}

/* What else the run's directory holds: layouts, the count of deleted processes, and what `pack` has stored.
 */
static bool copy_others(const char *from, const char *to, bool is_top, struct error *error)
{
    g_autoptr(GDir) directory = g_dir_open(from, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *source = g_build_filename(from, name, NULL),
                        *target = g_build_filename(to, name, NULL);
        bool is_directory =
            g_file_test(source, G_FILE_TEST_IS_DIR) && !g_file_test(source, G_FILE_TEST_IS_SYMLINK);
        bool is_wanted = !is_top || (is_directory ? strcmp(name, PACK_FOLDER) == 0 : serves_the_run(name));
        if (is_wanted && is_directory && g_mkdir(target, 0700) != 0)
            return error_set(error, "%s: %s", target, g_strerror(errno));
        if (is_wanted && !(is_directory ? copy_others(source, target, false, error)
                                        : copy_file(source, target, NULL, 0, error)))
            return false;
    }
    return true;
}

/* A parent may be copied with children that were not there yet when the files were listed. */
static bool copy_tree(struct tree_copy *tree, struct error *error)
{
    const struct run *run = &tree->session.run;
    tree->ticks = run->opened_ticks;
    for (int round = 0, has_new = true; has_new && round < MOST_ROUNDS; round++) {
        if (round > 0 && !session_refresh(&tree->session, error))
            return false;
        has_new = false;
        for (unsigned index = 0; index < run->files->len; index++) {
            const struct run_file *file = g_ptr_array_index(run->files, index);
            if (!g_hash_table_add(tree->copied, g_strdup(file->storage.path)))
                continue;
            has_new = true;
            if (!copy_images(tree, file, error))
                return false;
        }
    }
    if (tree->pid && tree->count == 0)
        return error_set(error, "%s: process %" PRIu32 " is not in this recording", run->directory,
                         tree->pid);
    g_autofree char *marker = g_build_filename(tree->out, SNAPSHOT_PARTIAL_FILE, NULL);
    if (tree->pid && !g_file_set_contents_full(marker, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        return error_set(error, "cannot write %s", marker);
    /* Last, so that they hold every process that was deleted before it could be copied. */
    g_autofree char *totals = g_build_filename(run->directory, RING_TOTALS_FILE, NULL);
    return copy_others(run->directory, tree->out, true, error) &&
           (tree->pid || copy_into(tree, totals, 0, error));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static bool is_free(const char *out)
{
    g_autoptr(GDir) directory = g_dir_open(out, 0, NULL);
    return directory ? !g_dir_read_name(directory) : !g_file_test(out, G_FILE_TEST_EXISTS);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
}

static bool copy_once(const char *path, uint32_t pid, const char *out, unsigned *count, struct error *error)
{
    g_autoptr(GHashTable) copied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct tree_copy tree = {.pid = pid, .out = out, .copied = copied};
    bool is_done = session_open(&tree.session, path, error) && copy_tree(&tree, error);
    session_close(&tree.session);
    *count = tree.count;
    return is_done;
}

/* Reads the copy as `verify` does. If it is damaged, gives its first loss for the caller to free. */
static char *find_damage(const char *copy)
{
    struct error error;
    struct recording *recording =
        recording_open((const char *const[]){copy, NULL}, 1, &(struct recording_options){0}, &error);
    if (!recording)
        return g_strdup(error.message);
    struct inventory inventory;
    inventory_take(&inventory, recording);
    inventory_deinit(&inventory);
    char *damage = recording->damaged ? g_strdup(problems_loss_in(&recording->problems, ~0U)) : NULL;
    recording_close(recording);
    return damage;
}

/* The target does not wait for the copy, so damage may be a race. If it comes twice, it is the original's. */
static bool copy_checked(const char *path, uint32_t pid, const char *out, unsigned *count, char **damage,
                         struct error *error)
{
    for (int copies = 1; copy_once(path, pid, out, count, error); copies++) {
        g_autofree char *earlier = *damage;
        *damage = find_damage(out);
        if (!*damage || g_strcmp0(*damage, earlier) == 0 || copies == MOST_COPIES)
            return true;
        remove_tree(out);
        if (g_mkdir(out, 0700) != 0)
            return error_set(error, "%s: %s", out, g_strerror(errno));
    }
    return false;
}

enum snapshot_outcome control_write_snapshot(const char *path, uint32_t pid, const char *out, unsigned *count,
                                             struct error *error)
{
    if (!is_free(out)) {
        error_set(error, "%s exists already; a snapshot needs a new or empty directory", out);
        return SNAPSHOT_FAILED;
    }
    g_autofree char *target = g_canonicalize_filename(out, NULL),
                    *temporary = g_strconcat(target, ".XXXXXX", NULL), *damage = NULL;
    if (!g_mkdtemp(temporary)) {
        error_set(error, "cannot create %s: %s", out, g_strerror(errno));
        return SNAPSHOT_FAILED;
    }
    if (!copy_checked(path, pid, temporary, count, &damage, error) ||
        !(rename(temporary, target) == 0 || error_set(error, "%s: %s", out, g_strerror(errno)))) {
        remove_tree(temporary);
        return SNAPSHOT_FAILED;
    }
    if (!damage)
        return SNAPSHOT_INTACT;
    error_set(error, "%s was written, but is damaged; `libtrace verify %s` says where", out, out);
    return SNAPSHOT_DAMAGED;
}
