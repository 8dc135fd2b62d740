#include "recorder/session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "recorder/base/guarded_word.h"
#include "recorder/format/process_records.h"
#include "recorder/format/short_calls.h"
#include "recorder/heap/proc_files.h"
#include "recorder/leaks/anchor.h"
#include "recorder/os/clock.h"
#include "recorder/os/environment.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/os/seccomp_copies.h"
#include "recorder/session/control.h"
#include "recorder/stacks/stack_bounds.h"
#include "recorder/state/image.h"
#include "recorder/state/notice.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/definitions.h"
#include "recorder/store/file/descriptor.h"
#include "recorder/store/file/directory.h"
#include "recorder/store/file/image_file.h"
#include "recorder/store/file/output.h"
#include "recorder/store/file/regions.h"
#include "recorder/store/file/status_chunk.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/quota.h"
#include "recorder/store/ring/retention.h"
#include "recorder/store/ring/ring.h"
#include "recorder/store/thread.h"

enum {
    SPARE_MEMORY = 64 << 20 /* address space only, until it is used */
};

static struct {
    bool has_begun; /* in this process or the one that it was forked from */
    bool gate_is_wiped;
    bool has_given_up;
    bool has_had_image; /* the observers have started */
    uint32_t number;
    uint64_t id;
} run;

/* Taken before the fork: by the time the child looks, the parent may have moved on. */
static __thread struct forking {
    bool is_known;
    enum control_state state;
    uint32_t launch;
} forking;

/* The control word while there is no image, for a hook that has passed the gate already. */
static const guarded_word detached = CONTROL_DETACHED;

static uint64_t new_id(void)
{
    return os_random() | 1;
}

static void take_new_identity(void)
{
    long pid = os_call(SYS_getpid);
    image_reset(new_id(), pid > 0 ? (uint32_t)pid : thread_library_id());
}

static uint32_t parent_pid(void)
{
    long pid = os_call(SYS_getppid);
    return pid > 0 ? (uint32_t)pid : 0;
}

static int create_file(void)
{
    return image_file_create(image_directory, run.id, image_pid(), image_id());
}

static int create_status(const struct inherited_run *inherited, enum control_state state)
{
    bool has_launcher = inherited->origin == ORIGIN_FORK || inherited->origin == ORIGIN_SPAWN;
    struct image_identity identity = {
        .origin = inherited->origin,
        .parent_image_id = inherited->parent_image_id,
        .pid = image_pid(),
        .parent_pid = has_launcher && inherited->launch ? inherited->launcher_pid : parent_pid(),
        .recorded = image_settings.recorded,
        .launch = inherited->launch,
        .sample_interval = image_settings.sample_interval,
        .max_size = image_settings.max_size,
        .start = clock_anchor_now(),
    };
    return status_chunk_create(identity, state);
}

static void begin_records(void)
{
    recording_gate.control = &image_status()->control;
    quota_start();
    ring_start(image_settings.max_size);
    process_note_command();
}

static void open_gate(void)
{
    if (!image_is_writable())
        return;
    thread_attach();
    recording_gate.kinds = image_is_writable() ? image_settings.recorded : 0;
}

static int choose_top_directory(void)
{
    if (image_settings.text[SETTING_DIR])
        return directory_make_absolute(image_settings.text[SETTING_DIR], image_top_directory);
    const char *program = (const char *)getauxval(AT_EXECFN);
    snprintf(image_directory, sizeof image_directory, "libtrace.%.100s.%u",
             program ? basename(program) : "program", image_pid());
    return directory_make_absolute(image_directory, image_top_directory);
}

static enum control_state starting_state(void)
{
    return image_settings.start_stopped ? CONTROL_STOPPED : CONTROL_RECORDING;
}

static int start_new_run(void)
{
    struct directory_claim claim;
    int error = directory_claim(image_top_directory, &claim, image_directory);
    run.id = new_id();
    run.number = claim.run_number;
    if (!error && !(error = create_file()))
        error = create_status(&(struct inherited_run){.origin = ORIGIN_FIRST}, starting_state());
    directory_release(&claim);
    return error;
}

static int join_run(struct inherited_run *inherited)
{
    run.id = inherited->run_id;
    run.number = inherited->run_number;
    /* The variable has come through a process that is not recorded, so the launch was that one's. */
    if (inherited->origin == ORIGIN_EXEC && inherited->launcher_pid != image_pid()) {
        inherited->origin = ORIGIN_SPAWN;
        inherited->launch = 0;
    }
    int error = directory_of_run(image_top_directory, run.number, image_directory);
    if (!error && (inherited->descriptor < 0 || image_file_join(inherited->descriptor, run.id) != 0))
        error = create_file();
    return error ? error : create_status(inherited, starting_state());
}

/* A parent that starts children with raw system calls, as Go does, tells them nothing. */
static void look_for_parent(struct inherited_run *inherited)
{
    if (image_settings.text[SETTING_DIR] &&
        directory_find_process(image_top_directory, parent_pid(), &inherited->run_number, &inherited->run_id,
                               &inherited->parent_image_id))
        inherited->origin = ORIGIN_SPAWN;
}

/* Children inherit it, whatever their working directory. Only a run's first process requires it to be there.
 */
static bool locate_project(bool must_exist)
{
    static char absolute[PATH_MAX];
    const char *given = image_settings.text[SETTING_PROJECT];
    if (!given)
        return true;
    struct stat status;
    int error = directory_make_absolute(given, absolute);
    if (!error && must_exist && !(error = (int)os_call(SYS_newfstatat, AT_FDCWD, absolute, &status, 0)))
        error = S_ISDIR(status.st_mode) ? 0 : -ENOTDIR;
    if (error)
        notice_print("not recording: %s: %s: %s", setting_variable(SETTING_PROJECT), given,
                     notice_error_text(-error));
    image_settings.text[SETTING_PROJECT] = absolute;
    return !error;
}

static void locate_cache(void)
{
    static char absolute[PATH_MAX];
    const char *given = image_settings.text[SETTING_CACHE];
    if (given)
        image_settings.text[SETTING_CACHE] = directory_make_absolute(given, absolute) ? NULL : absolute;
}

static bool create_first_image(char *const *environment, char *complaint)
{
    struct inherited_run inherited;
    inherited_run_read(environment, &inherited);
    if (!inherited.run_id)
        notice_allow();
    if (!inherited_settings_read(environment, &image_settings, complaint)) {
        notice_print("not recording: %s", complaint);
        return false;
    }
    if (!locate_project(!inherited.run_id))
        return false;
    locate_cache();
    clock_choose(image_settings.clock);
    int error = choose_top_directory();
    if (!error && !inherited.run_id)
        look_for_parent(&inherited);
    if (inherited.run_id) {
        notice_forbid();
        if (inherited.origin == ORIGIN_SPAWN && !image_settings.follow && !inherited.launch)
            return false;
    }
    if (!error)
        error = inherited.run_id ? join_run(&inherited) : start_new_run();
    if (error) {
        image_file_abandon();
        notice_print("not recording: cannot write to %s: %s",
                     *image_top_directory == '/' ? image_top_directory : "the working directory",
                     notice_error_text(-error));
    }
    return !error;
}

static void start_first_image(void)
{
    static char complaint[INHERITED_COMPLAINT_SIZE];
    char *const *environment = environment_variables();
    run.gate_is_wiped = os_call(SYS_madvise, &recording_gate, sizeof recording_gate, MADV_WIPEONFORK) == 0;
    take_new_identity();
    if (image_library_is_late)
        return;
    /* Whoever starts a setuid program must not choose where it writes. */
    if (getauxval(AT_SECURE) || !create_first_image(environment, complaint))
        return;
    if (*complaint)
        notice_print("%s Recording to %s", complaint, image_directory);
    else if (notice_goes_to_terminal())
        notice_print("recording to %s", image_directory);
    begin_records();
    run.has_had_image = true;
    OBSERVERS_CALL(started);
    control_catch_up();
    open_gate();
}

static bool create_forked_image(const struct inherited_run *inherited, enum control_state state)
{
    /* With few descriptors left to the target, a file of our own would cost it one. */
    bool has_own_file = !descriptor_is_beyond_reach() && create_file() == 0;
    if (!(has_own_file || output_has_file()) || create_status(inherited, state) != 0)
        return false;
    if (has_own_file)
        mapping_disown(MAPPING_OF_FILE);
    return true;
}

static void forget_store(void)
{
    thread_forget_all();
    definitions_forget_all();
    buffer_forget_all();
    regions_forget_all();
    output_forget_parent();
}

static void start_forked_image(void)
{
    struct image_status *parent = image_status();
    struct inherited_run inherited = {.origin = ORIGIN_FORK,
                                      .parent_image_id = image_id(),
                                      .launch = forking.launch,
                                      .launcher_pid = image_pid()};
    enum control_state state = forking.is_known ? forking.state
                               : parent         ? control_state_of(guarded_value(parent->control))
                                                : CONTROL_DETACHED;
    forking = (struct forking){0};
    recording_gate.control = &detached;
    notice_forbid();
    take_new_identity();
    forget_store();
    if (!parent) {
        OBSERVERS_CALL(forked_unrecorded);
        return;
    }
    bool is_wanted = image_settings.follow && state != CONTROL_DETACHED && !run.has_given_up;
    bool is_recorded = is_wanted && create_forked_image(&inherited, state);
    if (is_wanted)
        guarded_raise(is_recorded ? &parent->forks_recorded : &parent->forks_unrecorded);
    mapping_disown(MAPPING_OF_BUFFERS);
    mapping_disown(MAPPING_OF_REGION);
    if (is_recorded) {
        begin_records();
    } else {
        image_file_abandon();
        mapping_disown(MAPPING_OF_FILE);
        ring_start(0);
    }
    OBSERVERS_CALL(forked);
    control_catch_up();
    open_gate();
}

void session_start(void)
{
    if (atomic_load_explicit(&recording_gate.has_tried, memory_order_acquire))
        return;
    if (!run.has_begun && !seccomp_is_present()) {
        const char *filters = environment_find(environment_variables(), FILTER_VARIABLE);
        seccomp_decode(filters ? filters : "");
    }
    uint64_t signals = os_block_signals();
    bool is_outermost = os_lock_take(&recording_gate.starting);
    if (is_outermost && !recording_gate.has_tried) {
        int saved_errno = errno;
        bool is_forked = run.has_begun;
        run.has_begun = true;
        recording_hide_begin();
        if (!is_forked && session_prepare_library)
            session_prepare_library();
        is_forked ? start_forked_image() : start_first_image();
        recording_hide_end();
        recording_gate.has_tried = 1;
        errno = saved_errno;
    }
    if (is_outermost)
        os_lock_release(&recording_gate.starting);
    os_restore_signals(signals);
}

void session_loaded(void)
{
    if (!image_is_writable())
        return;
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    OBSERVERS_CALL(loaded);
    process_note_clock();
    os_restore_signals(signals);
    errno = saved_errno;
}

bool session_passes_on(enum image_origin origin)
{
    image_ensure_started();
    return image_status() && !run.has_given_up && recording_control_state() != CONTROL_DETACHED &&
           (image_settings.follow || origin == ORIGIN_EXEC);
}

struct inherited_run session_inherited_run(enum image_origin origin, uint32_t launch)
{
    return (struct inherited_run){run.id, image_id(), run.number, origin, launch, image_pid(), -1, 0};
}

void session_before_fork(void)
{
    forking = session_passes_on(ORIGIN_FORK)
                  ? (struct forking){true, recording_control_state(), process_new_launch()}
                  : (struct forking){true, CONTROL_DETACHED, 0};
}

void session_notice_fork(void)
{
    /* After a detach no hook sees the filters that it installs, so no system call is safe. */
    if (image_library_is_late && !image_status() && run.gate_is_wiped)
        return;
    if (!run.gate_is_wiped && !image_is_this_process())
        memset(&recording_gate, 0, sizeof recording_gate);
    session_start();
}

void session_after_fork(long result)
{
    if (result == 0)
        session_notice_fork();
    else if (result > 0)
        process_note_launch(forking.launch, ORIGIN_FORK, (uint32_t)result, NULL);
    forking = (struct forking){0};
    thread_renew_time();
}

static void set_ending(enum image_ending ending, int status)
{
    image_status()->ending_us = guarded_pack(ending == ENDING_NONE ? 0 : image_microseconds());
    image_status()->ending = guarded_pack(ending | (uint64_t)(status & 0xff) << 8);
}

void session_end(enum image_ending ending, int status)
{
    bool is_running = image_is_writable();
    if (!image_status() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    if (is_running) {
        OBSERVERS_CALL(ending, ending);
        retention_note_end();
        thread_note_name(pthread_self(), NULL);
        process_note_clock();
    }
    set_ending(ending, status);
    os_restore_signals(signals);
}

void session_resume(void)
{
    if (!image_status() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    set_ending(ENDING_NONE, 0);
    OBSERVERS_CALL(exec_failed);
    os_restore_signals(signals);
}

void session_give_up(void)
{
    image_ensure_started();
    run.has_given_up = true;
    image_stop(STOP_SECCOMP, 0);
    clock_use(NULL);
}

void session_set_aside(void)
{
    if (!image_is_writable() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    output_set_aside(image_settings.max_size);
    memory_set_aside(SPARE_MEMORY);
    os_restore_signals(signals);
}

const char *session_take_settings(const struct attach_request *request)
{
    static char complaint[INHERITED_COMPLAINT_SIZE];
    if (run.has_given_up)
        return "it has forbidden itself to read the clock";
    /* Their texts are never freed, so each slice of an attach must not copy them again. */
    static uint64_t taken_for;
    if (taken_for == request->image_id)
        return NULL;
    const char *text = request->settings;
    char *entries[SETTING_COUNT + 1] = {0};
    for (size_t count = 0; *text && count < SETTING_COUNT; text += strlen(text) + 1)
        entries[count++] = (char *)text;
    if (!inherited_settings_read(entries, &image_settings, complaint))
        return complaint;
    image_settings.recorded &= ~RECORDED_INSTRUMENTED_CALLS;
    taken_for = request->image_id;
    return NULL;
}

static int create_attached_image(const struct attach_request *request, int lock, int descriptor)
{
    struct inherited_run inherited = {.origin = request->parent_image_id ? ORIGIN_SPAWN : ORIGIN_FIRST,
                                      .parent_image_id = request->parent_image_id};
    run.id = request->run_id;
    run.number = request->run_number;
    int error = image_file_adopt(lock, descriptor, request->path, run.id);
    if (!error && !(error = choose_top_directory()))
        error = directory_of_run(image_top_directory, run.number, image_directory);
    return error ? error : create_status(&inherited, starting_state());
}

const char *session_attach(const struct attach_request *request, int lock, int descriptor)
{
    static char complaint[INHERITED_COMPLAINT_SIZE];
    const char *refusal = session_take_settings(request);
    if (refusal) {
        os_call(SYS_close, lock);
        os_call(SYS_close, descriptor);
        return refusal;
    }
    clock_choose(image_settings.clock);
    notice_forbid();
    image_reset(request->image_id, image_pid());
    forget_store();
    int error = create_attached_image(request, lock, descriptor);
    if (error) {
        session_release();
        snprintf(complaint, sizeof complaint, "it cannot write its recording: %s", notice_error_text(-error));
        return complaint;
    }
    begin_records();
    DEFINITIONS_WRITE_FIELDS(PROCESS_ATTACHED, NULL, request->age_ns, request->resident_bytes);
    if (run.has_had_image) {
        OBSERVERS_CALL(forked);
    } else {
        OBSERVERS_CALL(started);
        stack_bounds_start(request->main_thread_pointer);
        OBSERVERS_CALL(loaded);
    }
    anchor_add_flag(SCAN_BEGAN_LATE);
    run.has_had_image = true;
    open_gate();
    return NULL;
}

void session_withdraw(void)
{
    control_apply(ACTION_DETACH);
    session_end(ENDING_DETACHED, 0);
    image_close();
}

void session_release(void)
{
    recording_gate.control = &detached;
    image_file_unlock();
    image_reset(0, image_pid());
    ring_release();
    thread_free_all();
    const struct region *regions = regions_newest();
    forget_store();
    mapping_disown(MAPPING_OF_BUFFERS);
    mapping_disown(MAPPING_OF_REGION);
    /* Those of hits are mapped again at the same addresses. */
    regions_release(regions, (enum region_kind)REGION_SHORT_CALLS);
    mapping_disown(MAPPING_OF_FILE);
    image_file_abandon();
    proc_files_start();
}
