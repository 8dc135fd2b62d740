#include "decoder/read/process/process_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "cpu.h"
#include "decoder/base/compare.h"
#include "decoder/base/preload_obstacle.h"
#include "decoder/base/units.h"
#include "decoder/read/process/process_decode.h"
#include "decoder/read/store/run.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define DAEMON_LINGER_NS (2 * NS_PER_SECOND) /* a parent may wait for its daemon to be ready */
#define LOADING_NS NS_PER_SECOND
#define LAUNCH_PATIENCE_NS (10 * NS_PER_SECOND)

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = (*(struct run_image *const *)a)->image.identity.start.ticks;
    uint64_t second = (*(struct run_image *const *)b)->image.identity.start.ticks;
    return COMPARE(first, second);
}

/* Releases that did not name it ran on no other. */
static const char *processor_of(const struct run_image *image)
{
    const struct process_facts *facts = process_facts_of(image);
    if (facts->processor || facts->command)
        return facts->processor ?: "x86-64";
    return image->parent ? image->parent->process.processor : NULL;
}

static void describe(struct run_image *image)
{
    const struct image_identity *identity = &image->image.identity;
    const struct process_facts *facts = process_facts_of(image);
    const struct image_state *state = &image->state;
    struct process *process = &image->process;
    *process = (struct process){
        .pid = identity->pid,
        .parent_pid = identity->parent_pid,
        .parent = NO_PROCESS,
        .command = facts->command  ? facts->command
                   : image->parent ? image->parent->process.command
                                   : "",
        .processor = processor_of(image),
        .is_forked = identity->origin == ORIGIN_FORK,
        .misses_events = state->control || state->stop || state->lost_events,
        .outran_recording = control_state_of(state->control) == CONTROL_DETACHED || state->stop,
        .began_late = facts->was_attached ||
                      (identity->origin == ORIGIN_FORK && image->parent && image->parent->process.began_late),
        .earlier_ns = facts->earlier_ns,
        .earlier_bytes = facts->earlier_bytes,
        .open_file = image->is_running ? image->image.path : NULL,
        .status = (int)(state->ending >> 8 & 0xff),
        .start_time = image_time(&image->image, identity->start.ticks),
        .sample_interval = identity->sample_interval,
    };
    process->misses_events |= process->began_late;
    static const enum process_ending endings[] = {[ENDING_EXIT] = ENDED_EXIT,
                                                  [ENDING_EXEC] = ENDED_EXEC,
                                                  [ENDING_SIGNAL] = ENDED_SIGNAL,
                                                  [ENDING_DETACHED] = ENDED_DETACHED};
    if ((state->ending & 0xff) < G_N_ELEMENTS(endings))
        process->ended = endings[state->ending & 0xff];
    process->end_time = MAX(process->start_time, image_time(&image->image, facts->last_anchor_ticks));
    if (process->ended != ENDED_UNKNOWN) {
        process->end_time = process->start_time + state->ending_us * 1000;
    } else if (image->cut_ticks != UINT64_MAX) {
        process->ended = ENDED_RUNNING;
        process->end_time = MAX(process->start_time, image_time(&image->image, image->cut_ticks));
    }
}

static void adopt(struct run_image *parent, struct run_image *child)
{
    const struct image_identity *identity = &child->image.identity;
    struct launch *launch = process_launch(process_facts_of(parent), identity->launch);
    if (launch)
        launch->has_image = true;
    parent->forks_found += identity->origin == ORIGIN_FORK;
    if (identity->origin == ORIGIN_EXEC && identity->pid == parent->process.pid) {
        if (parent->process.ended != ENDED_EXEC || parent->process.end_time > child->process.start_time)
            parent->process.end_time = child->process.start_time;
        parent->process.ended = ENDED_EXEC;
        parent->process.status = 0;
    }
}

static void apply_wait(struct run_image *child, const struct child_ending *ending)
{
    struct process *process = &child->process;
    int status = (int)ending->wait_status;
    if (process->ended == ENDED_EXEC || process_outlives_recording(process->ended) ||
        (!WIFSIGNALED(status) && !WIFEXITED(status)))
        return;
    if (process->ended == ENDED_UNKNOWN)
        process->end_time = MAX(process->end_time, image_time(&child->image, ending->ticks));
    process->ended = WIFSIGNALED(status) ? ENDED_SIGNAL : ENDED_EXIT;
    process->status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

static int compare_waits(const void *a, const void *b)
{
    const struct child_ending *first = a, *second = b;
    return COMPARE(first->ticks, second->ticks);
}

/* Pids are reused, so a wait is for the latest image with that pid that had started by then. */
static void apply_waits(struct run *run)
{
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(struct child_ending));
    for (unsigned index = 0; index < run->images->len; index++) {
        const GArray *endings = process_facts_of(run_image_at(run, index))->child_endings;
        if (endings)
            g_array_append_vals(waits, endings->data, endings->len);
    }
    g_array_sort(waits, compare_waits);
    struct number_map latest = {0};
    for (unsigned index = 0, started = 0; index < waits->len; index++) {
        const struct child_ending *ending = &g_array_index(waits, struct child_ending, index);
        for (; started < run->images->len &&
               run_image_at(run, started)->image.identity.start.ticks <= ending->ticks;
             started++)
            number_map_put(&latest, run_image_at(run, started)->process.pid, started + 1);
        uint32_t number = number_map_get(&latest, ending->pid);
        if (number && !run_image_at(run, number - 1)->was_waited_for) {
            run_image_at(run, number - 1)->was_waited_for = true;
            apply_wait(run_image_at(run, number - 1), ending);
        }
    }
    number_map_deinit(&latest);
}

void process_tree_build(struct run *run)
{
    g_ptr_array_sort(run->images, compare_starts);
    struct number_map earlier = {0};
    for (unsigned index = 0; index < run->images->len; index++) {
        struct run_image *image = run_image_at(run, index);
        uint32_t number = number_map_get(&earlier, image->image.identity.parent_image_id);
        image->parent = number ? run_image_at(run, number - 1) : NULL;
        describe(image);
        if (image->parent)
            adopt(image->parent, image);
        number_map_put(&earlier, image->id, index + 1);
    }
    number_map_deinit(&earlier);
    apply_waits(run);
}

static bool was_waited_for(const struct run_image *image, const struct launch *launch)
{
    const GArray *endings = process_facts_of(image)->child_endings;
    for (unsigned index = 0; endings && index < endings->len; index++) {
        const struct child_ending *ending = &g_array_index(endings, struct child_ending, index);
        if (ending->pid == launch->pid && ending->ticks > launch->ticks &&
            ending->ticks < image->run->cut_ticks)
            return true;
    }
    return false;
}

/* A program that was being started at the moment of reading has had no time to make its file. */
static bool may_be_starting(const struct run_image *image, const struct launch *launch)
{
    const struct run *run = image->run;
    if (launch->ticks > run->cut_ticks)
        return true;
    uint64_t launched = image_time(&image->image, launch->ticks);
    uint64_t now = run->is_snapshot ? image_time(&image->image, run->cut_ticks)
                                    : (uint64_t)g_get_real_time() * 1000 - run->timebase.start.wall_ns;
    if (now > launched + LAUNCH_PATIENCE_NS || was_waited_for(image, launch))
        return false;
    uint64_t pid = launch->origin == ORIGIN_EXEC ? image->process.pid : launch->pid;
    /* In a tree that runs, it may have filled its file and ended since the file was read. */
    if (run->cut_ticks != UINT64_MAX || run->has_grown)
        return true;
    return pid > 0 && pid <= INT32_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

static int compare_launches(const void *a, const void *b)
{
    const struct launch *first = a, *second = b;
    return COMPARE(first->number, second->number);
}

/* The library starts before any code of the program's, so a child that died before that had done nothing. */
static bool was_killed_while_loading(const struct run_image *image, const struct launch *launch)
{
    const struct run_image *waiter = launch->pid == image->process.pid ? image->parent : image;
    while (waiter && waiter->process.pid == launch->pid)
        waiter = waiter->parent;
    const GArray *endings = waiter ? process_facts_of(waiter)->child_endings : NULL;
    for (unsigned i = 0; endings && i < endings->len; i++) {
        const struct child_ending *ending = &g_array_index(endings, struct child_ending, i);
        if (ending->pid == launch->pid && WIFSIGNALED((int)ending->wait_status) &&
            image_time(&waiter->image, ending->ticks) < image_time(&image->image, launch->ticks) + LOADING_NS)
            return true;
    }
    return false;
}

/* A program that could never be recorded is no lost data, and fails no check. Any other may have had a file
 * that is now missing. */
static void report_no_trace(const struct run_image *image, const struct launch *launch)
{
    struct recording *recording = image->image.recording;
    const char *verb = launch->origin == ORIGIN_EXEC ? "executed" : "started";
    /* This machine's file of that name says nothing of another processor's. */
    bool is_native = g_strcmp0(image->process.processor, CPU_NAME) == 0;
    g_autofree char *path = is_native && *launch->program ? g_find_program_in_path(launch->program) : NULL;
    bool is_foreign;
    g_autofree char *obstacle =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? preload_obstacle_find(path, &is_foreign) : NULL;
    if (obstacle)
        problems_add_loss_in(&recording->problems, 0,
                             "a program that process %" PRIu32 " %s left no trace: %s", image->process.pid,
                             verb, obstacle);
    else if (launch->is_unrecordable)
        problems_add_loss_in(&recording->problems, 0,
                             "%s, which process %" PRIu32
                             " %s, left no trace: it is linked statically, or is "
                             "not an %s program for glibc",
                             launch->program, image->process.pid, verb, image->process.processor ?: CPU_NAME);
    else if (was_killed_while_loading(image, launch))
        problems_add_note(&recording->problems,
                          "process %" PRIu64 " was killed as it started, and left no trace of %s",
                          launch->pid, *launch->program ? launch->program : "its program");
    else
        recording_add_damage(recording,
                             "%s, which process %" PRIu32
                             " %s, left no trace: it is static or setuid, could not write to the recording, "
                             "or its file is missing",
                             *launch->program ? launch->program : "a program", image->process.pid, verb);
}

static void check_launches(const struct run_image *image)
{
    GHashTable *launches = process_facts_of(image)->launches;
    g_autoptr(GList) all = launches ? g_list_sort(g_hash_table_get_values(launches), compare_launches) : NULL;
    for (const GList *item = all; item; item = item->next) {
        const struct launch *launch = item->data;
        if (!launch->program || launch->has_image || launch->has_failed || launch->origin == ORIGIN_FORK ||
            may_be_starting(image, launch))
            continue;
        report_no_trace(image, launch);
    }
}

void process_tree_check(const struct run_image *image)
{
    struct recording *recording = image->image.recording;
    const struct run *run = image->run;
    const struct image_state *state = &image->state;
    uint32_t pid = image->process.pid;
    if (state->forks_unrecorded > 0)
        problems_add_loss(&recording->problems,
                          "%" PRIu64 " fork%s of process %" PRIu32 " could not be recorded",
                          state->forks_unrecorded, units_plural((double)state->forks_unrecorded), pid);
    if (run->is_partial || run->deleted_processes > 0)
        return;
    if (image->image.identity.parent_image_id && !image->parent)
        recording_add_damage(recording,
                             "%s: the file of the process that started %" PRIu32
                             " (*-%016" PRIx64 IMAGE_FILE_SUFFIX ") is missing",
                             run->directory, pid, image->image.identity.parent_image_id);
    if (image->forks_found < state->forks_recorded && !run->has_grown)
        recording_add_damage(
            recording,
            "%s: of the %" PRIu64 " forks of process %" PRIu32 ", the files of %" PRIu64 " are missing",
            run->directory, state->forks_recorded, pid, state->forks_recorded - image->forks_found);
    check_launches(image);
}

static uint64_t fork_time_of(const struct run_image *child)
{
    const struct launch *launch =
        process_launch(process_facts_of(child->parent), child->image.identity.launch);
    return launch ? image_time(&child->parent->image, launch->ticks) : child->process.start_time;
}

void process_tree_find_daemons(struct run *run)
{
    for (unsigned index = run->images->len; index-- > 0;) {
        struct run_image *image = run_image_at(run, index);
        const struct process *process = &image->process;
        /* A child that runs another program takes nothing over from its parent. */
        if (!image->parent || image->image.identity.origin != ORIGIN_FORK || process->ended == ENDED_EXEC)
            continue;
        bool end_is_known = process->ended != ENDED_UNKNOWN && !process_outlives_recording(process->ended);
        image->tree_end_time = MAX(image->tree_end_time, end_is_known ? process->end_time : UINT64_MAX);
        struct process *parent = &image->parent->process;
        image->parent->tree_end_time = MAX(image->parent->tree_end_time, image->tree_end_time);
        if (parent->ended == ENDED_EXIT && parent->status == 0 && image->tree_end_time > parent->end_time &&
            parent->end_time <= fork_time_of(image) + DAEMON_LINGER_NS) {
            parent->daemonised = true;
            parent->daemon_fork_time = MAX(parent->daemon_fork_time, fork_time_of(image));
        }
    }
}
