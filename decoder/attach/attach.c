#include "decoder/attach/attach.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "decoder/attach/detach.h"
#include "decoder/attach/hidden_allocator.h"
#include "decoder/attach/library_load.h"
#include "decoder/attach/sandbox.h"
#include "decoder/attach/step.h"
#include "decoder/attach/visit.h"
#include "decoder/attach/worker.h"
#include "decoder/base/terminal.h"
#include "decoder/control/hit_probes.h"
#include "decoder/control/session.h"

/* For a process that cannot see the recording's directory: no file can be made below this. */
#define NO_DIRECTORY "/dev/null"

enum { START_TIME_FIELD = 19 /* of /proc/PID/stat, counted from 0 after the name */ };

struct job {
    const struct attach_order *order;
    struct attach_outcome *outcome;
    struct run_files run;
    bool has_run;
};

static uint64_t age_of(pid_t pid)
{
    g_autofree char *text = proc_file_text(pid, "stat");
    if (!strrchr(text, ')'))
        return 0;
    g_auto(GStrv) fields = g_strsplit(strrchr(text, ')') + 2, " ", 0);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    double start =
        g_strv_length(fields) > START_TIME_FIELD ? g_ascii_strtod(fields[START_TIME_FIELD], NULL) : 0;
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9 - start / (double)sysconf(_SC_CLK_TCK);
    return (uint64_t)(MAX(seconds, 0) * 1e9);
}

static bool examine(struct target *target, struct attach_request *request, struct error *error)
{
    if (target_is_recorded(target))
        return error_set(error,
                         "process %d is being recorded already; end that with `libtrace control DIR detach`",
                         target->pid);
    if (!sandbox_check(target, request, error))
        return false;
    request->lacks_allocator_signs = hidden_allocator_is_ruled_out(target->tid);
    request->age_ns = age_of(target->pid);
    request->resident_bytes = (uint64_t)proc_status_number(target->tid, "RssAnon", 0) << 10;
    return true;
}

static bool describe_run(const struct job *job, const struct target *target, const struct handed_file *file,
                         struct attach_request *request, struct error *error)
{
    bool is_visible = target_sees(target, job->run.directory);
    g_autoptr(GString) settings = g_string_new(NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const char *value = setting != SETTING_DIR ? job->order->settings.text[setting]
                            : is_visible           ? job->run.top
                                                   : NO_DIRECTORY;
        if (value)
            g_string_append_printf(settings, "%s=%s%c", setting_variable(setting), value, 0);
    }
    if (settings->len >= sizeof request->settings || strlen(file->path) >= sizeof request->path)
        return error_set(error, "the directory's path or the other settings are too long");
    memcpy(request->settings, settings->str, settings->len);
    g_strlcpy(request->path, is_visible ? file->path : "", sizeof request->path);
    request->run_id = job->run.id;
    request->run_number = job->run.number;
    request->image_id = file->image_id;
    return true;
}

static bool join(const struct job *job, struct target *target, struct attach_request *request,
                 struct error *error)
{
    /* A runtime's states are found on the stacks of the threads that run them. */
    g_autoptr(GArray) threads = proc_threads(target->pid);
    request->thread_count = job->order->settings.recorded & RECORDED_SCRIPTS ? threads->len : 0;
    for (unsigned i = 0; i < MIN(request->thread_count, ATTACH_MOST_STACKS); i++)
        request->stack_pointers[i] = visit_stack_pointer(target, g_array_index(threads, pid_t, i));
    request->step = STEP_JOIN;
    return step_take(target, request, NULL, error);
}

static bool put_probes_in(const struct job *job, struct target *target, uint64_t image_id,
                          struct error *error)
{
    if ((job->order->settings.recorded & (RECORDED_HITS | RECORDED_CALLS)) != RECORDED_HITS)
        return true;
    struct session session;
    bool is_open = session_open(&session, job->run.directory, error);
    struct run_image *image = NULL;
    for (unsigned index = 0; is_open && index < session.run.images->len; index++)
        if (run_image_at(&session.run, index)->id == image_id)
            image = run_image_at(&session.run, index);
    if (is_open && !image)
        error_set(error, "another run has begun in %s; choose another directory with -o", job->run.top);
    bool is_done = image && hit_probes_put_in(image, target->pid, &target->longest_pause_us, error);
    session_close(&session);
    return is_done;
}

static bool bring_in(const struct job *job, struct target *target, struct attach_request *request,
                     struct handed_file *file, struct error *error)
{
    if (!(target->mailbox ? detach_target(target, 0, error)
                          : library_load(target, job->order->library, error)))
        return false;
    request->step = STEP_PREPARE;
    if (!step_take(target, request, NULL, error))
        return false;
    if (worker_is_abandoned())
        return error_set(error, "interrupted");
    request->step = STEP_ATTACH;
    if (step_take(target, request, file, error) && join(job, target, request, error) &&
        put_probes_in(job, target, file->image_id, error))
        return true;
    struct error ignored;
    if (!target_is_recorded(target) || target_image_id(target) == file->image_id)
        detach_target(target, file->image_id, &ignored);
    return false;
}

static bool attach_target(struct job *job, struct target *target, uint64_t parent_image_id,
                          struct error *error)
{
    g_autofree struct attach_request *request = g_new0(struct attach_request, 1);
    request->parent_image_id = parent_image_id;
    if (!examine(target, request, error))
        return false;
    if (!job->has_run) {
        job->has_run = true;
        if (!run_files_open(&job->run, job->order->settings.text[SETTING_DIR], target, error))
            return false;
    }
    struct handed_file file;
    bool is_attached = handed_file_open(&file, &job->run, target, error) &&
                       describe_run(job, target, &file, request, error) &&
                       bring_in(job, target, request, &file, error);
    handed_file_close(&file, is_attached);
    job->outcome->count += is_attached;
    job->outcome->longest_pause_us = MAX(job->outcome->longest_pause_us, target->longest_pause_us);
    return is_attached;
}

/* A process lets go of its program some time before it is a zombie. */
static bool is_ending(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    return access(link, F_OK) != 0 && (errno == ENOENT || errno == ESRCH);
}

/* Returns the image that its own children descend from. */
static uint64_t attach_child(struct job *job, pid_t pid, uint64_t parent_image_id)
{
    struct target target;
    struct error error;
    bool is_open = target_open(&target, pid, &error);
    bool is_recorded = is_open && target_is_recorded(&target);
    bool is_attached = is_open && !is_recorded && attach_target(job, &target, parent_image_id, &error);
    uint64_t image_id = is_attached ? target_image_id(&target) : parent_image_id;
    target_close(&target);
    if (!is_attached && !is_recorded && !is_ending(pid)) {
        terminal_complain("left out: %s", error.message);
        run_files_note_left_out(&job->run, error.message);
    }
    return image_id;
}

/* `parents` maps the processes of one generation to their images. All of them come before this listing, so a
 * child is either in it or has been recorded since its fork. */
static void attach_descendants(struct job *job, GHashTable *parents)
{
    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = proc_processes();
    for (unsigned i = 0; i < pids->len && !worker_is_abandoned(); i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        void *parent = GINT_TO_POINTER(proc_status_number(pid, "PPid", 0)), *image_id;
        if (pid != getppid() && g_hash_table_lookup_extended(parents, parent, NULL, &image_id))
            g_hash_table_insert(children, GINT_TO_POINTER(pid),
                                GSIZE_TO_POINTER(attach_child(job, pid, GPOINTER_TO_SIZE(image_id))));
    }
    if (g_hash_table_size(children) > 0)
        attach_descendants(job, children);
}

bool attach_start(const struct attach_order *order, struct attach_outcome *outcome, struct error *error)
{
    struct job job = {.order = order, .outcome = outcome};
    struct target target;
    *outcome = (struct attach_outcome){0};
    bool is_attached = target_open(&target, order->pid, error) && attach_target(&job, &target, 0, error);
    if (is_attached && order->takes_tree) {
        g_autoptr(GHashTable) root = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(root, GINT_TO_POINTER(target.pid), GSIZE_TO_POINTER(target_image_id(&target)));
        attach_descendants(&job, root);
    }
    target_close(&target);
    if (job.has_run)
        run_files_close(&job.run);
    return is_attached;
}
