#include "decoder/control/hit_probes.h"

#include <inttypes.h>
#include <unistd.h>

#include "cpu.h"
#include "decoder/base/compare.h"
#include "decoder/ptrace/memory_search.h"
#include "decoder/ptrace/signal_frames.h"
#include "decoder/read/memory/process_finder.h"
#include "decoder/read/store/run_file.h"
#include "recorder/base/control_change.h"
#include "recorder/base/hit_change.h"
#include "recorder/base/word_search.h"

enum {
    PAUSE_US = 500,
    PATIENCE_US = 10 * G_USEC_PER_SEC,
    LATER_ROUNDS = 10,
    SHEETS_AT_A_STOP = 4,
    LARGEST_GAP = 4096 /* between probes that are written together */
};

struct sheet_copy {
    uint64_t address;
    struct hit_sheet sheet;
    struct hit_marks marks;
};

struct due_probe {
    uint64_t address;
    struct hit_probe *probe;
    uint8_t *mark;
};

static pid_t any_thread(const struct held_probes *held)
{
    return process_thread(&held->process, 0)->tid;
}

static const struct region *region_at(const struct run_image *image, guint index)
{
    return &g_array_index(image->image.regions, struct region, index);
}

static bool is_changing_probes(const struct held_probes *held)
{
    run_file_rescan(held->image->file);
    run_file_index_regions(held->image);
    for (guint i = 0; i < held->image->image.regions->len; i++) {
        const struct region *region = region_at(held->image, i);
        uint64_t lock;
        uint32_t state;
        if (region->kind == REGION_HITS)
            return !proc_read(any_thread(held), region->labels[1] + offsetof(struct hit_sheet, lock), &lock,
                              sizeof lock) ||
                   !proc_read(any_thread(held), lock, &state, sizeof state) || state != 0;
    }
    return false;
}

/* Leaves `held->image` NULL if the image has ended meanwhile. */
static bool stop(struct held_probes *held, struct run_image *image, struct error *error)
{
    for (int64_t deadline = g_get_monotonic_time() + PATIENCE_US; run_file_is_running(image);
         g_usleep(PAUSE_US)) {
        bool is_late = g_get_monotonic_time() > deadline;
        const char *reason;
        /* Whoever may not look into it may not trace it either, and will be told why. */
        pid_t pid = held->fence.pid =
            process_finder_find_pid(image->image.identity.pid, image->image.path, &reason);
        if (!pid) {
            if (is_late)
                return error_set(error, "process %u cannot be reached: %s", image->image.identity.pid,
                                 reason);
            continue;
        }
        if (!process_hold(&held->process, &held->fence, error))
            return !run_file_is_running(image);
        held->image = image;
        bool is_ready = run_file_is_running(image) && !is_changing_probes(held);
        if (is_ready && (held->memory = proc_open_memory(any_thread(held), error)) >= 0)
            return true;
        held->image = NULL;
        process_release(&held->process);
        if (is_ready)
            return false;
        if (is_late)
            return error_set(error, "process %d was changing its probes each time that it was stopped", pid);
    }
    return true;
}

static void let_go(struct held_probes *held)
{
    close(held->memory);
    int64_t pause = process_release(&held->process);
    held->longest_pause_us = MAX(held->longest_pause_us, pause);
    held->image = NULL;
}

bool hit_probes_hold(struct held_probes *held, struct run_image *image, enum control_action action,
                     struct error *error)
{
    *held = (struct held_probes){.search_quota = WORD_SEARCH_QUOTA, .end_sheet = UINT_MAX};
    /* Beside calls, counters serve. */
    if ((image->image.identity.recorded & (RECORDED_HITS | (CPU_HAS_COPIES ? RECORDED_CALLS : 0))) !=
            RECORDED_HITS ||
        (action != ACTION_START && action != ACTION_RESET) ||
        control_after(image->state.control, action) == image->state.control)
        return true;
    struct error cause;
    return stop(held, image, &cause) ||
           error_set(error, "cannot put the probes of hits back: %s", cause.message);
}

static void add_word(void *points, uint64_t address, uint64_t word)
{
    (void)address;
    g_hash_table_add(points, GSIZE_TO_POINTER(word));
}

static void add_threads(GHashTable *points, const GArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_registers *registers = &g_array_index(threads, struct tracee, i).registers;
        g_hash_table_add(points, GSIZE_TO_POINTER(registers_pc(registers)));
        if (registers_syscall_number(registers) >= 0)
            g_hash_table_add(points, GSIZE_TO_POINTER(registers_pc(registers) - CPU_SYSTEM_CALL_SIZE));
    }
}

/* Where threads may go on: where they stand, and any word in memory, as a signal may have left one there.
 * NULL if the memory could not be searched. */
static GHashTable *find_resume_points(struct held_probes *held, uint64_t low, uint64_t high)
{
    g_autoptr(GHashTable) points = g_hash_table_new(NULL, NULL);
    add_threads(points, held->process.threads);
    add_threads(points, held->fence.sleepers);
    if (held->searches_stacks_only) {
        g_autoptr(GArray) frames = process_signal_frames(&held->process);
        for (guint i = 0; i < frames->len; i++)
            g_hash_table_add(points, GSIZE_TO_POINTER(g_array_index(frames, struct signal_frame, i).pc));
        return g_steal_pointer(&points);
    }
    struct memory_search search = {low, high, held->search_quota, add_word, points};
    bool is_whole = memory_search_run(&search, any_thread(held));
    held->search_quota = search.quota;
    return is_whole ? g_steal_pointer(&points) : NULL;
}

static bool is_occupied(GHashTable *points, const struct due_probe *due)
{
    for (uint64_t at = due->probe->step; hit_probe_would_split(due->probe, due->probe->offset + at); at++)
        if (g_hash_table_contains(points, GSIZE_TO_POINTER(due->address + at)))
            return true;
    return false;
}

static GPtrArray *read_sheets(struct held_probes *held)
{
    GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, number = 0; i < held->image->image.regions->len; i++) {
        const struct region *region = region_at(held->image, i);
        if (region->kind != REGION_HITS || number++ < held->first_sheet)
            continue;
        if ((held->has_later_sheets = number > held->end_sheet))
            break;
        struct sheet_copy *copy = g_new(struct sheet_copy, 1);
        copy->address = region->labels[1];
        g_ptr_array_add(copies, copy);
        if (!proc_read(any_thread(held), copy->address, &copy->sheet, sizeof copy->sheet) ||
            !proc_read(any_thread(held), copy->sheet.marks, &copy->marks, sizeof copy->marks) ||
            copy->sheet.count > HIT_SHEET_SIZE) {
            g_ptr_array_unref(copies);
            return NULL;
        }
    }
    return copies;
}

static void list_due(GArray *all, struct sheet_copy *copy)
{
    for (size_t i = 0; i < copy->sheet.count && copy->sheet.base; i++) {
        struct hit_probe *probe = &copy->sheet.probes[i];
        struct due_probe due = {copy->sheet.base + probe->offset, probe, &copy->marks.marks[i]};
        if (hit_probe_is_due(probe, *due.mark) && probe->size <= HIT_PROBE_MAX_SIZE)
            g_array_append_val(all, due);
    }
}

static int compare_due(gconstpointer a, gconstpointer b)
{
    uint64_t first = ((const struct due_probe *)a)->address, second = ((const struct due_probe *)b)->address;
    return COMPARE(first, second);
}

/* Bytes that someone else has changed are left alone. */
static void arm_run(struct held_probes *held, GHashTable *points, const struct due_probe *run, size_t count)
{
    ssize_t size = (ssize_t)(run[count - 1].address + run[count - 1].probe->size - run->address);
    g_autofree uint8_t *code = g_malloc0(size + HIT_PROBE_MAX_SIZE);
    bool is_read = pread(held->memory, code, size, (off_t)run->address) == size;
    for (size_t i = 0; i < count && is_read; i++) {
        uint8_t *bytes = code + (run[i].address - run->address);
        if (!points && hit_probe_covers_several(run[i].probe))
            continue;
        if (points && is_occupied(points, &run[i]))
            held->occupied++;
        else if (memcmp(bytes, run[i].probe->original, run[i].probe->size) == 0)
            memcpy(bytes, run[i].probe->armed, run[i].probe->size);
    }
    bool is_written = is_read && pwrite(held->memory, code, size, (off_t)run->address) == size;
    for (size_t i = 0; i < count; i++) {
        if (is_written &&
            memcmp(code + (run[i].address - run->address), run[i].probe->armed, run[i].probe->size) == 0)
            run[i].probe->state = PROBE_ARMED;
        else
            *run[i].mark |= HIT_UNWATCHED;
    }
}

static void arm_due(struct held_probes *held, const GPtrArray *copies)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct due_probe));
    for (guint i = 0; i < copies->len; i++)
        list_due(all, copies->pdata[i]);
    g_array_sort(all, compare_due);
    if (all->len == 0)
        return;
    const struct due_probe *due = (const void *)all->data;
    g_autoptr(GHashTable) points =
        find_resume_points(held, due->address, due[all->len - 1].address + HIT_PROBE_MAX_SIZE);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        do
            end++;
        while (end < all->len && due[end].address - due[end - 1].address < LARGEST_GAP);
        arm_run(held, points, due + first, end - first);
    }
}

static bool write_sheet(const struct held_probes *held, const struct sheet_copy *copy)
{
    guarded_word unsealed = guarded_pack(0);
    return proc_write(any_thread(held), copy->address + offsetof(struct hit_sheet, probes),
                      copy->sheet.probes, copy->sheet.count * sizeof *copy->sheet.probes) &&
           proc_write(any_thread(held), copy->sheet.marks - sizeof unsealed, &unsealed, sizeof unsealed) &&
           proc_write(any_thread(held), copy->sheet.marks, &copy->marks, sizeof copy->marks);
}

bool hit_probes_change(struct held_probes *held, uint64_t before, uint64_t after, struct error *error)
{
    if (!held->image)
        return true;
    g_autoptr(GPtrArray) copies = read_sheets(held);
    bool is_done = copies;
    held->occupied = 0;
    for (guint i = 0; is_done && hit_change_clears(before, after) && i < copies->len; i++)
        ((struct sheet_copy *)copies->pdata[i])->marks =
            (struct hit_marks){.resets = control_resets_of(after)};
    if (is_done && hit_change_arms(after))
        arm_due(held, copies);
    for (guint i = 0; is_done && i < copies->len; i++)
        is_done = write_sheet(held, copies->pdata[i]);
    return is_done || !run_file_is_running(held->image) ||
           error_set(error,
                     "cannot put the probes of hits back: those of process %d cannot be read or written",
                     held->process.pid);
}

/* A probe that a thread stood in is most often in a hot loop. Put back a moment later, it can still tell
 * that. */
void hit_probes_release(struct held_probes *held)
{
    struct run_image *image = held->image;
    struct error ignored;
    for (unsigned round = 0; held->image; round++) {
        bool tries_again = held->occupied > 0 && round < LATER_ROUNDS;
        let_go(held);
        if (!tries_again)
            return;
        g_usleep(PAUSE_US);
        if (stop(held, image, &ignored)) {
            run_file_read_state(image);
            hit_probes_change(held, image->state.control, image->state.control, &ignored);
        }
    }
}

bool hit_probes_put_in(struct run_image *image, pid_t pid, int64_t *longest_pause_us, struct error *error)
{
    bool has_coroutines = signal_frames_are_on_coroutines(pid), is_done = true;
    struct held_probes held = {.has_later_sheets = true};
    while (is_done && held.has_later_sheets) {
        held = (struct held_probes){.first_sheet = held.end_sheet,
                                    .end_sheet = held.end_sheet + SHEETS_AT_A_STOP,
                                    .searches_stacks_only = !has_coroutines,
                                    .search_quota = WORD_SEARCH_QUOTA};
        is_done = stop(&held, image, error);
        run_file_read_state(image);
        is_done = is_done && hit_probes_change(&held, image->state.control, image->state.control, error);
        hit_probes_release(&held);
        *longest_pause_us = MAX(*longest_pause_us, held.longest_pause_us);
        g_usleep(PAUSE_US);
    }
    return is_done;
}
