/* stop, start, reset and detach: one change of each image's control word, and of its counters' corrections.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "decoder/control/control.h"
#include "decoder/control/hit_probes.h"
#include "decoder/control/session.h"
#include "decoder/read/store/corrections.h"
#include "decoder/read/store/counters.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/chunk_check.h"
#include "recorder/base/control_change.h"
#include "recorder/base/guarded_word.h"

enum {
    MOST_ROUNDS = 50,
    EXEC_PAUSE_US = 10000,
    EXEC_PATIENCE_US = 500000,
    ORDER_PATIENCE_US = 10000000 /* how long an order holds if we are killed before its end */
};

static bool has_counters(const struct run_image *image)
{
    const GArray *regions = image->image.regions;
    for (unsigned index = 0; index < regions->len; index++) {
        if (g_array_index(regions, struct region, index).kind < REGION_RING_FIRST)
            return true;
    }
    return false;
}

static GByteArray *correct_counters(const struct run_image *image, uint64_t before, uint64_t after)
{
    GByteArray *file = corrections_begin(image, image->state.corrections + 1, after);
    const GArray *regions = image->image.regions;
    for (unsigned index = 0; index < regions->len; index++) {
        const struct region *region = &g_array_index(regions, struct region, index);
        bool is_checked;
        g_autofree uint64_t *counters =
            region->kind < REGION_RING_FIRST ? counters_read_stored(image, region, &is_checked) : NULL;
        if (!counters)
            continue;
        g_autofree uint64_t *values = g_malloc0(region->size + 1);
        corrections_apply(image->corrections, before, region, values);
        for (size_t at = 0; at < region->size / sizeof *values; at++)
            values[at] = control_correct(values[at], counters[at], before, after);
        corrections_add_region(file, region, values);
    }
    corrections_end(file);
    return file;
}

static bool write_new_file(const struct session *session, char *path_template, const GByteArray *bytes,
                           struct error *error)
{
    int descriptor = g_mkstemp_full(path_template, O_WRONLY | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return error_set(error, "%s: %s", path_template, g_strerror(errno));
    session_give_to_owner(session, descriptor);
    errno = ENOSPC;
    bool is_written = write(descriptor, bytes->data, bytes->len) == (ssize_t)bytes->len;
    if (close(descriptor) == 0 && is_written)
        return true;
    error_set(error, "%s: %s", path_template, g_strerror(errno));
    unlink(path_template);
    return false;
}

/* By the wall clock, as the target may be in another time namespace. */
static uint64_t microseconds_of(const struct run_image *image)
{
    uint64_t now = (uint64_t)g_get_real_time(), start = image->image.identity.start.wall_ns / 1000;
    return now > start ? now - start : 0;
}

/* The serial moves first and the file last, so a reader that comes in between sees that they differ. */
static bool change(const struct session *session, struct run_image *image, struct image_status *status,
                   struct held_probes *probes, enum control_action action, struct error *error)
{
    g_autofree char *path = corrections_path(image);
    for (;;) {
        run_file_rescan(image->file);
        run_file_index_regions(image);
        run_file_read_state(image);
        uint64_t before = image->state.control, after = control_after(before, action), value;
        if (!guarded_unpack(status->control, &value))
            return error_set(error, "%s: the process's status is damaged", image->image.path);
        if (after == before)
            return true;
        if (!hit_probes_change(probes, before, after, error))
            return false;
        if (!has_counters(image)) {
            if (control_change(status, before, after, microseconds_of(image)))
                return true;
            continue;
        }
        if (!corrections_load(image) && action != ACTION_RESET)
            return error_set(error, "%s is missing or damaged; only `reset` can set the counts right", path);
        g_autoptr(GByteArray) corrections = correct_counters(image, before, after);
        g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
        if (!write_new_file(session, temporary, corrections, error))
            return false;
        status->corrections = guarded_pack(image->state.corrections + 1);
        if (control_change(status, before, after, microseconds_of(image)))
            return rename(temporary, path) == 0 || error_set(error, "%s: %s", path, g_strerror(errno));
        status->corrections = guarded_pack(image->state.corrections);
        unlink(temporary);
    }
}

static bool act_on(const struct session *session, struct run_image *image, enum control_action action,
                   struct error *error)
{
    int descriptor = open(image->image.path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return error_set(error, "%s: %s%s", image->image.path, g_strerror(errno),
                         errno == EACCES ? "; only a recording's owner can control it" : "");
    uint64_t within = image->status_offset % (uint64_t)getpagesize(),
             size = within + sizeof(struct image_status);
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                          (off_t)(image->status_offset - within));
    close(descriptor);
    if (pages == MAP_FAILED)
        return error_set(error, "%s: %s", image->image.path, g_strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct held_probes probes;
    bool is_done = hit_probes_hold(&probes, image, action, error) &&
                   change(session, image, (struct image_status *)(pages + within), &probes, action, error);
    hit_probes_release(&probes);
    sigprocmask(SIG_SETMASK, &before, NULL);
    munmap(pages, size);
    return is_done;
}

/* Since it was listed, a process may have ended and had its files deleted by the ring's budget. */
static bool was_deleted(const struct run_image *image)
{
    return (!image->is_running || image->image.identity.max_size) && access(image->image.path, F_OK) != 0 &&
           errno == ENOENT;
}

/* A process in the middle of an exec has no running image, and its next one will have the old state. */
static bool is_between_images(const struct run *run, const struct run_image *image)
{
    if ((image->state.ending & 0xff) != ENDING_EXEC ||
        microseconds_of(image) > image->state.ending_us + EXEC_PATIENCE_US)
        return false;
    for (unsigned index = 0; index < run->images->len; index++) {
        const struct image_identity *other = &run_image_at(run, index)->image.identity;
        if (other->origin == ORIGIN_EXEC && other->parent_image_id == image->id)
            return false;
    }
    return true;
}

/* A reset is also for those that have ended: their counts are from before it. */
static bool is_concerned(const struct run_image *image, enum control_action action, uint64_t began_ticks)
{
    if (control_state_of(image->state.control) == CONTROL_DETACHED)
        return false;
    return action == ACTION_RESET ? image->image.identity.start.ticks <= began_ticks : image->is_running;
}

/* A child that was forked while we worked has its parent's old state, so rounds go on until none turns up. */
static bool act_in_rounds(struct session *session, uint32_t pid, enum control_action action, unsigned *count,
                          struct error *error)
{
    g_autoptr(GHashTable) done = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    uint64_t began_ticks = session->run.opened_ticks;
    for (int round = 0, has_changed = true; has_changed && round < MOST_ROUNDS; round++) {
        if (round > 0 && !session_refresh(session, error))
            return false;
        has_changed = session->run.has_grown;
        bool must_wait = false;
        for (unsigned index = 0; index < session->run.images->len; index++) {
            struct run_image *image = run_image_at(&session->run, index);
            if (!image->status_offset || (pid && image->image.identity.pid != pid))
                continue;
            run_file_read_state(image);
            must_wait |= pid && is_between_images(&session->run, image);
            if (!is_concerned(image, action, began_ticks) ||
                !g_hash_table_add(done, g_memdup2(&image->id, sizeof image->id)))
                continue;
            has_changed |= control_after(image->state.control, action) != image->state.control;
            *count += image->is_running;
            if (!act_on(session, image, action, error) && !was_deleted(image))
                return false;
        }
        has_changed |= must_wait;
        g_usleep(must_wait ? EXEC_PAUSE_US : 0);
    }
    return true;
}

/* False, with the reason, if there is nothing to control. */
static bool check_running(const struct session *session, uint32_t pid, struct error *error)
{
    bool is_known = false, is_detached = false;
    for (unsigned index = 0; index < session->run.images->len; index++) {
        struct run_image *image = run_image_at(&session->run, index);
        if (pid && image->image.identity.pid != pid)
            continue;
        run_file_read_state(image);
        is_known = true;
        bool is_attached = control_state_of(image->state.control) != CONTROL_DETACHED;
        if (is_attached && (image->is_running || is_between_images(&session->run, image)))
            return true;
        is_detached |= image->is_running;
    }
    const char *directory = session->run.directory;
    if (is_detached)
        return error_set(error, "%s: recording has been detached, which is for good", directory);
    if (pid)
        return error_set(error, "%s: process %" PRIu32 " %s", directory, pid,
                         is_known ? "has ended" : "is not in this recording");
    return error_set(error, "%s: none of its processes is running", directory);
}

static bool post_order(const struct session *session, enum control_action action, int64_t more_us,
                       struct error *error)
{
    struct control_order order = {guarded_pack(action), (uint64_t)(g_get_real_time() + more_us + 1) * 1000};
    return session->lock < 0 || pwrite(session->lock, &order, sizeof order, 0) == sizeof order ||
           error_set(error, "%s: cannot write " CONTROL_ORDER_FILE ": %s", session->run.directory,
                     g_strerror(errno));
}

static bool is_under_ring(const struct run *run)
{
    for (unsigned index = 0; index < run->images->len; index++)
        if (run_image_at(run, index)->image.identity.max_size)
            return true;
    return false;
}

/* Nothing from before the reset is missing any more, so all that were deleted count as whole. */
static bool clear_deleted_counts(const struct session *session, int counter, struct error *error)
{
    struct ring_totals_header header = {0};
    g_autofree char *path = g_build_filename(session->run.directory, RING_TOTALS_FILE, NULL);
    if (pread(counter, &header.whole_files, sizeof header.whole_files, 0) < 0 || access(path, F_OK) != 0)
        return true;
    leading_checksum_store(&header, sizeof header);
    g_autoptr(GByteArray) bytes =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    return write_new_file(session, temporary, bytes, error) &&
           (rename(temporary, path) == 0 || error_set(error, "%s: %s", path, g_strerror(errno)));
}

/* No file is deleted meanwhile, or its counts could come into the totals from before the reset. */
static bool reset_with_deleted(struct session *session, unsigned *count, struct error *error)
{
    g_autofree char *path = g_build_filename(session->run.directory, RING_DELETED_FILE, NULL);
    int counter = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (counter < 0)
        return error_set(error, "%s: %s", path, g_strerror(errno));
    session_give_to_owner(session, counter);
    flock(counter, LOCK_EX);
    bool is_done = session_refresh(session, error) && act_in_rounds(session, 0, ACTION_RESET, count, error) &&
                   clear_deleted_counts(session, counter, error);
    close(counter);
    return is_done;
}

static bool act(struct session *session, uint32_t pid, enum control_action action, unsigned *count,
                struct error *error)
{
    if (action == ACTION_RESET && !pid && is_under_ring(&session->run))
        return reset_with_deleted(session, count, error);
    return session_refresh(session, error) && act_in_rounds(session, pid, action, count, error);
}

bool control_act(const char *path, uint32_t pid, enum control_action action, unsigned *count,
                 struct error *error)
{
    struct session session;
    *count = 0;
    bool is_order = !pid && action != ACTION_RESET;
    bool is_done = session_open(&session, path, error) && check_running(&session, pid, error) &&
                   (!is_order || post_order(&session, action, ORDER_PATIENCE_US, error)) &&
                   act(&session, pid, action, count, error) &&
                   (!is_order || post_order(&session, action, 0, error));
    session_close(&session);
    return is_done;
}
