/* The steps of format/attach_protocol.h. Each runs in a borrowed thread, on a stack of the command's, with
 * signals blocked. */
#include <stdio.h>
#include <string.h>

#include "preload/base/late_changes.h"
#include "preload/base/late_words.h"
#include "preload/hooks/attach/conversation.h"
#include "preload/hooks/attach/exported_hooks.h"
#include "preload/hooks/heap/private_allocator.h"
#include "preload/hooks/table/hook.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/running_modules.h"
#include "preload/script/runtimes.h"
#include "recorder/calls/function_choice.h"
#include "recorder/heap/sampling.h"
#include "recorder/os/clock.h"
#include "recorder/os/seccomp_copies.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"
#include "recorder/store/thread.h"

/* What a preloaded library does for these cannot be taken back. */
enum { LASTING_KINDS = RECORDED_CALLS | RECORDED_COVERAGE | RECORDED_SCRIPTS };

/* Of work. Borrowing the thread and giving it back add to its pause. */
enum { SLICE_NS = 4000000 };

static uint64_t latest_image_id;
static bool can_start_again = true;

/* Until the command has made its changes, of which this word is one. */
static volatile uint64_t is_half_attached;

extern INTERNAL const char __start_libtrace_passing[], __stop_libtrace_passing[];

EXPORT struct attach_mailbox libtrace_attach_mailbox = {
    .version = ATTACH_VERSION,
    .peer = -1,
    .kinds = &recording_gate.kinds,
    .control = &recording_gate.control,
    .image_id = &latest_image_id,
    .buffer_user_offset = offsetof(struct buffer, user),
    .passing_start = __start_libtrace_passing,
    .passing_end = __stop_libtrace_passing,
};

static struct attach_mailbox *const mailbox = &libtrace_attach_mailbox;

static bool is_obeyed(const struct sock_filter *program, size_t length)
{
    for (const struct seccomp_filter *filter = seccomp_filters(); filter; filter = filter->next)
        if (filter->length == length && memcmp(filter->program, program, length * sizeof *program) == 0)
            return true;
    return false;
}

static void obey_filters(const struct sock_filter *next)
{
    for (; next->k; next += 1 + next->k)
        if (!is_obeyed(next + 1, next->k))
            seccomp_add(next + 1, next->k);
}

static void divert(void)
{
    static bool has_rebound, is_whole = true;
    modules_announce_again();
    rebind_redo_all();
    if (!has_rebound)
        is_whole = exported_hooks_rebind();
    has_rebound = true;
    if (!is_whole)
        problem_note(true, "some children and mappings may be missing: their functions could not be rebound");
}

static const char *check_idle(const struct attach_request *request)
{
    if (mailbox->phase != PHASE_IDLE)
        return "another command is attaching to it";
    if (!can_start_again)
        return "it was started with libtrace.so, for other kinds than the heap. Start it again";
    obey_filters(request->filters);
    modules_verify();
    return NULL;
}

static const char *prepare(const struct attach_request *request, struct attach_reply *reply)
{
    const char *complaint = check_idle(request) ?: session_take_settings(request);
    if (complaint)
        return complaint;
    if (!running_modules_prepare(request->image_id, clock_monotonic_ns() + SLICE_NS))
        reply->answer = REPLY_UNFINISHED;
    else if (image_settings.recorded & RECORDED_CALLS && !function_choice_has_any())
        return "--functions matches none of its functions. Name a system library with --modules. A stripped "
               "program needs its debug file, and one whose file was replaced a restart";
    return NULL;
}

static void end_recording(void)
{
    if (mailbox->phase != PHASE_DIVERTED)
        return;
    session_withdraw();
    runtimes_leave();
    if (image_library_is_late)
        rebind_undo_all();
    is_half_attached = false;
    mailbox->phase = PHASE_WITHDRAWN;
}

static const char *attach(struct conversation *conversation)
{
    const struct attach_request *request = conversation->request;
    const char *complaint = check_idle(request);
    if (complaint)
        return complaint;
    if (conversation->file < 0)
        return "it has no descriptor free. Raise its limit with prlimit --nofile";
    if (request->lacks_allocator_signs)
        allocator_rule_out_hidden();
    is_half_attached = true;
    complaint = session_attach(request, conversation->lock, conversation->file);
    conversation->lock = conversation->file = -1;
    if (complaint) {
        is_half_attached = false;
        return complaint;
    }
    latest_image_id = image_id();
    mailbox->phase = PHASE_DIVERTED;
    running_modules_begin();
    if (image_library_is_late)
        divert();
    else
        modules_announce(false);
    if (!image_library_is_late && image_settings.recorded & RECORDED_LIBCALLS)
        problem_note(true,
                     "the holders of locks are missing, as it was started with libtrace.so for the heap");
    if (image_is_writable())
        return NULL;
    end_recording();
    return "its recording could not be started";
}

static const char *join(const struct attach_request *request, struct attach_reply *reply)
{
    if (mailbox->phase != PHASE_DIVERTED || request->image_id != image_id())
        return "another command is at work on it";
    const char *remark = runtimes_join(request, clock_monotonic_ns() + SLICE_NS);
    if (!remark) {
        reply->answer = REPLY_UNFINISHED;
        return NULL;
    }
    snprintf(reply->complaint, sizeof reply->complaint, "%s", remark);
    reply->moves_functions = running_modules_list_changes(true);
    entry_patch_list_changes(true);
    late_words_list_changes();
    late_changes_add_word((const void *)&is_half_attached, true, false);
    return late_changes_describe(reply) ? NULL : "it has no memory to spare";
}

/* A thread that is hidden was borrowed inside a hook that the command's unwinder did not reach, such as Lua's
 * allocator. It gets time to leave, but not for ever. */
static bool should_wait_for_hook(void)
{
    enum { MOST_WAITS = 100 };
    static unsigned waits;
    waits = recording_hidden_depth && waits < MOST_WAITS ? waits + 1 : 0;
    return waits > 0;
}

/* The command that has begun an image may take it back at any time. */
static const char *withdraw(const struct attach_request *request, struct attach_reply *reply)
{
    if (mailbox->phase == PHASE_IDLE)
        return NULL;
    if (should_wait_for_hook()) {
        reply->answer = REPLY_UNFINISHED;
        return NULL;
    }
    if (recording_peek(RECORDED_ANYTHING) != RECORDING_OFF && request->image_id != image_id())
        return "it is being recorded";
    modules_verify();
    if (!hits_remove_some(clock_monotonic_ns() + SLICE_NS)) {
        reply->answer = REPLY_UNFINISHED;
        return NULL;
    }
    end_recording();
    reply->moves_functions = can_start_again && running_modules_list_changes(false);
    entry_patch_list_changes(false);
    late_words_list_changes();
    return late_changes_describe(reply) ? NULL : "it has no memory to spare";
}

static void release(void)
{
    if (mailbox->phase != PHASE_WITHDRAWN)
        return;
    session_release();
    if (can_start_again)
        running_modules_retire();
    entry_patch_retire();
    late_words_forget_all();
    mailbox->phase = PHASE_IDLE;
}

static const char *take_step(struct conversation *conversation, struct attach_reply *reply)
{
    switch (conversation->request->step) {
    case STEP_PREPARE:
        return prepare(conversation->request, reply);
    case STEP_ATTACH:
        return attach(conversation);
    case STEP_JOIN:
        return join(conversation->request, reply);
    case STEP_WITHDRAW:
        return withdraw(conversation->request, reply);
    default:
        release();
        return NULL;
    }
}

static void serve(struct conversation *conversation)
{
    struct attach_reply reply = {.answer = REPLY_DONE};
    const char *complaint = take_step(conversation, &reply);
    if (complaint) {
        reply.answer = REPLY_FAILED;
        snprintf(reply.complaint, sizeof reply.complaint, "%s", complaint);
    }
    if (!conversation_reply(conversation, &reply) && !complaint && conversation->request->step == STEP_ATTACH)
        end_recording();
    late_changes_clear();
}

static void do_nothing(void)
{
}

/* dlsym holds the loader's main lock while it calls a resolver. Under that lock no module comes or goes, and
 * unlike the lock of dl_iterate_phdr it is made anew in a child that another thread forks meanwhile. */
static __attribute__((used)) void (*resolve_step(void))(void)
{
    struct conversation conversation;
    /* A fork that no hook saw is noticed here. */
    image_ensure_started();
    if (conversation_begin(&conversation, mailbox)) {
        image_is_attaching = true;
        serve(&conversation);
        image_is_attaching = false;
    }
    conversation_end(&conversation);
    return do_nothing;
}

EXPORT void libtrace_attach_step(void) __attribute__((ifunc("resolve_step")));

static struct thread_word thread_word_of(const void *variable, const void *value)
{
    return (struct thread_word){(const char *)variable - (const char *)__builtin_thread_pointer(),
                                (uintptr_t)value};
}

__attribute__((constructor)) static void open_mailbox(void)
{
    image_ensure_started();
    struct thread_variables variables = thread_variables();
    mailbox->thread_words[0] = thread_word_of(&buffer_of_thread, variables.no_buffer);
    mailbox->thread_words[1] = thread_word_of(variables.self, NULL);
    mailbox->thread_words[2] = thread_word_of(&sampling_countdown, NULL);
    latest_image_id = image_id();
    if (!image_library_is_late)
        can_start_again =
            image_status() && (image_settings.recorded & (LASTING_KINDS | RECORDED_HEAP)) == RECORDED_HEAP;
    mailbox->phase = image_library_is_late ? PHASE_IDLE : PHASE_DIVERTED;
}

static void note_fork(void)
{
    latest_image_id = image_id();
    if (image_is_attaching)
        return;
    late_changes_abandon();
    if (!is_half_attached)
        return;
    is_half_attached = false;
    mailbox->phase = PHASE_DIVERTED;
    problem_note(true,
                 "it was forked while libtrace was attaching to its parent, so its events may be missing");
}

const struct observer attach_observer = {
    .forked = note_fork, .forked_unrecorded = late_changes_abandon, .module_unloaded = rebind_forget};
