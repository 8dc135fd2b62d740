#include "recorder/image/life.h"

#include <errno.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "recorder/buffer/block.h"
#include "recorder/buffer/definitions.h"
#include "recorder/buffer/thread.h"
#include "recorder/image/notice.h"
#include "recorder/image/observers.h"
#include "recorder/image/process.h"
#include "recorder/image/status.h"
#include "recorder/os/filter.h"
#include "recorder/os/memory.h"
#include "recorder/output/descriptor.h"
#include "recorder/output/directory.h"
#include "recorder/output/image_file.h"
#include "recorder/output/output.h"
#include "recorder/ring/ring.h"

enum {
    SPARE_MEMORY = 64 << 20 /* address space only, until it is used */
};

struct image_gate image_gate;
__thread unsigned image_hidden_depth;
struct settings image_settings;

static struct {
    bool has_begun; /* in this process or the one that it was forked from */
    bool gate_is_wiped;
    bool has_given_up;
    uint32_t pid;
    uint32_t number;
    uint64_t id;
} run;

static char top_directory[PATH_MAX], run_directory[PATH_MAX];

/* Taken before the fork: by the time the child looks, the parent may have moved on. */
static __thread struct forking {
    bool is_known;
    enum control_state state;
    uint32_t launch;
} forking;

const char *image_directory(void)
{
    return run_directory;
}

const char *image_top_directory(void)
{
    return top_directory;
}

bool image_is_this_process(void)
{
    long pid = os_call(SYS_getpid);
    return pid < 0 || pid == run.pid;
}

bool image_is_paused_only(uint32_t kinds)
{
    return (image_gate.kinds & kinds) && !image_hidden_depth && image_control_state() != CONTROL_DETACHED;
}

static uint64_t new_id(void)
{
    return os_random() | 1;
}

static void take_new_identity(void)
{
    long pid = os_call(SYS_getpid);
    run.pid = pid > 0 ? (uint32_t)pid : thread_library_id();
    status_reset(new_id());
}

static uint32_t parent_pid(void)
{
    long pid = os_call(SYS_getppid);
    return pid > 0 ? (uint32_t)pid : 0;
}

static int create_file(void)
{
    return image_file_create(run_directory, run.id, run.pid, image_id());
}

static int create_status(const struct heritage *heritage, enum control_state state)
{
    bool has_launcher = heritage->origin == ORIGIN_FORK || heritage->origin == ORIGIN_SPAWN;
    struct image_identity identity = {
        .origin = heritage->origin,
        .parent_image_id = heritage->parent_image_id,
        .pid = run.pid,
        .parent_pid = has_launcher && heritage->launch ? heritage->launcher_pid : parent_pid(),
        .recorded = image_settings.recorded,
        .launch = heritage->launch,
        .sample_interval = image_settings.sample_interval,
        .max_size = image_settings.max_size,
        .start = clock_anchor_now(),
    };
    return status_create(identity, state);
}

static void begin_records(void)
{
    image_gate.control = &image_status()->control;
    ring_start(image_settings.max_size);
    process_note_command();
}

static void open_gate(void)
{
    if (image_has_stopped())
        return;
    thread_attach();
    image_gate.kinds = image_has_stopped() ? 0 : image_settings.recorded;
}

static int choose_top_directory(void)
{
    if (image_settings.text[SETTING_DIR])
        return directory_make_absolute(image_settings.text[SETTING_DIR], top_directory);
    const char *program = (const char *)getauxval(AT_EXECFN);
    snprintf(run_directory, sizeof run_directory, "libtrace.%.100s.%u",
             program ? basename(program) : "program", run.pid);
    return directory_make_absolute(run_directory, top_directory);
}

static enum control_state starting_state(void)
{
    return image_settings.start_stopped ? CONTROL_STOPPED : CONTROL_RECORDING;
}

static int start_new_run(void)
{
    struct directory_claim claim;
    int error = directory_claim(top_directory, &claim, run_directory);
    run.id = new_id();
    run.number = claim.run_number;
    if (!error && !(error = create_file()))
        error = create_status(&(struct heritage){.origin = ORIGIN_FIRST}, starting_state());
    directory_release(&claim);
    return error;
}

static int join_run(struct heritage *heritage)
{
    run.id = heritage->run_id;
    run.number = heritage->run_number;
    /* The variable has come through a process that is not recorded, so the launch was that one's. */
    if (heritage->origin == ORIGIN_EXEC && heritage->launcher_pid != run.pid) {
        heritage->origin = ORIGIN_SPAWN;
        heritage->launch = 0;
    }
    int error = directory_of_run(top_directory, run.number, run_directory);
    if (!error && (heritage->descriptor < 0 || image_file_join(heritage->descriptor, run.id) != 0))
        error = create_file();
    return error ? error : create_status(heritage, starting_state());
}

/* A parent that starts children with raw system calls, as Go does, tells them nothing. */
static void look_for_parent(struct heritage *heritage)
{
    if (image_settings.text[SETTING_DIR] &&
        directory_find_process(top_directory, parent_pid(), &heritage->run_number, &heritage->run_id,
                               &heritage->parent_image_id))
        heritage->origin = ORIGIN_SPAWN;
}

static bool create_first_image(char *const *environment, char *complaint)
{
    struct heritage heritage;
    heritage_read(environment, &heritage);
    if (!heritage.run_id)
        notice_allow();
    if (!heritage_read_settings(environment, &image_settings, complaint)) {
        notice_print("not recording: %s", complaint);
        return false;
    }
    clock_choose(image_settings.clock);
    int error = choose_top_directory();
    if (!error && !heritage.run_id)
        look_for_parent(&heritage);
    if (heritage.run_id) {
        notice_forbid();
        if (heritage.origin == ORIGIN_SPAWN && !image_settings.follow && !heritage.launch)
            return false;
    }
    if (!error)
        error = heritage.run_id ? join_run(&heritage) : start_new_run();
    if (error) {
        image_file_abandon();
        notice_print("not recording: cannot write to %s: %s",
                     *top_directory == '/' ? top_directory : "the working directory",
                     notice_error_text(-error));
    }
    return !error;
}

static void start_first_image(void)
{
    static char complaint[HERITAGE_COMPLAINT_SIZE];
    char *const *environment = process_environment();
    run.gate_is_wiped = os_call(SYS_madvise, &image_gate, sizeof image_gate, MADV_WIPEONFORK) == 0;
    take_new_identity();
    /* Whoever starts a setuid program must not choose where it writes. */
    if (getauxval(AT_SECURE) || !create_first_image(environment, complaint))
        return;
    if (*complaint)
        notice_print("%s Recording to %s", complaint, run_directory);
    else if (notice_goes_to_terminal())
        notice_print("recording to %s", run_directory);
    begin_records();
    OBSERVERS_CALL(started);
    open_gate();
}

static bool create_forked_image(const struct heritage *heritage, enum control_state state)
{
    /* With few descriptors left to the target, a file of our own would cost it one. */
    bool has_own_file = !descriptor_is_beyond_reach() && create_file() == 0;
    if (!(has_own_file || output_has_file()) || create_status(heritage, state) != 0)
        return false;
    if (has_own_file)
        mapping_disown(MAPPING_OF_FILE);
    return true;
}

static void start_forked_image(void)
{
    struct image_status *parent = image_status();
    struct heritage heritage = {.origin = ORIGIN_FORK,
                                .parent_image_id = image_id(),
                                .launch = forking.launch,
                                .launcher_pid = run.pid};
    enum control_state state = forking.is_known ? forking.state
                               : parent         ? control_state_of(parent->control >> 16)
                                                : CONTROL_DETACHED;
    forking = (struct forking){0};
    notice_forbid();
    take_new_identity();
    thread_forget_all();
    definitions_forget_all();
    block_forget_buffers();
    output_forget_parent();
    if (!parent)
        return;
    bool is_wanted = image_settings.follow && state != CONTROL_DETACHED && !run.has_given_up;
    bool is_recorded = is_wanted && create_forked_image(&heritage, state);
    if (is_wanted)
        status_raise(is_recorded ? &parent->forks_recorded : &parent->forks_unrecorded);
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
    open_gate();
}

bool image_settle(void)
{
    if (atomic_load_explicit(&image_gate.settled, memory_order_acquire))
        return true;
    if (!run.has_begun && !filter_is_present()) {
        const char *filters = heritage_find(process_environment(), FILTER_VARIABLE);
        filter_decode(filters ? filters : "");
    }
    uint64_t signals = os_block_signals();
    bool is_outermost = os_lock_take(&image_gate.starting);
    if (is_outermost && !image_gate.settled) {
        int saved_errno = errno;
        bool is_forked = run.has_begun;
        run.has_begun = true;
        image_hide_begin();
        if (!is_forked && life_prepare_library)
            life_prepare_library();
        is_forked ? start_forked_image() : start_first_image();
        image_hide_end();
        image_gate.settled = 1;
        errno = saved_errno;
    }
    if (is_outermost)
        os_lock_release(&image_gate.starting);
    os_restore_signals(signals);
    return is_outermost;
}

bool image_settle_if_forked(void)
{
    if (unlikely(!image_gate.settled) && image_gate.starting.owner != __builtin_thread_pointer())
        image_settle();
    return !image_has_stopped();
}

void life_loaded(void)
{
    if (!image_settle_if_forked())
        return;
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    OBSERVERS_CALL(loaded);
    process_note_clock();
    os_restore_signals(signals);
    errno = saved_errno;
}

bool life_passes_on(enum image_origin origin)
{
    image_settle_if_forked();
    return image_status() && !run.has_given_up && image_control_state() != CONTROL_DETACHED &&
           (image_settings.follow || origin == ORIGIN_EXEC);
}

struct heritage life_heritage(enum image_origin origin, uint32_t launch)
{
    return (struct heritage){run.id, image_id(), run.number, origin, launch, run.pid, -1, 0};
}

void life_before_fork(void)
{
    forking = life_passes_on(ORIGIN_FORK)
                  ? (struct forking){true, image_control_state(), process_new_launch()}
                  : (struct forking){true, CONTROL_DETACHED, 0};
}

void life_notice_fork(void)
{
    if (!run.gate_is_wiped && !image_is_this_process())
        memset(&image_gate, 0, sizeof image_gate);
    image_settle();
}

void life_after_fork(long result)
{
    if (result == 0)
        life_notice_fork();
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

void life_end(enum image_ending ending, int status)
{
    bool is_running = image_settle_if_forked();
    if (!image_status() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    if (is_running) {
        OBSERVERS_CALL(ending, ending);
        thread_note_name(pthread_self(), NULL);
        process_note_clock();
    }
    set_ending(ending, status);
    os_restore_signals(signals);
}

void life_resume(void)
{
    if (!image_status() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    set_ending(ENDING_NONE, 0);
    OBSERVERS_CALL(exec_failed);
    os_restore_signals(signals);
}

void life_give_up(void)
{
    image_settle_if_forked();
    run.has_given_up = true;
    image_stop(STOP_SECCOMP, 0);
    clock_use(NULL);
}

void life_set_aside(void)
{
    if (!image_settle_if_forked() || !image_is_this_process())
        return;
    uint64_t signals = os_block_signals();
    output_set_aside(image_settings.max_size);
    memory_set_aside(SPARE_MEMORY);

    os_restore_signals(signals);
}
