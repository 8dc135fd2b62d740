/* The steps of format/attach_protocol.h. Each runs in a borrowed thread, on a stack of the command's, with
 * signals blocked. */
#include <string.h>

#include "preload/hooks/attach/conversation.h"
#include "preload/hooks/attach/exported_hooks.h"
#include "preload/hooks/heap/private_allocator.h"
#include "preload/hooks/table/hook.h"
#include "preload/rewrite/entry_patch.h"
#include "preload/rewrite/hits/hits.h"
#include "preload/rewrite/rewrite_module.h"
#include "recorder/heap/sampling.h"
#include "recorder/os/seccomp_copies.h"
#include "recorder/session/session.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"
#include "recorder/store/thread.h"

/* What a preloaded library does for these cannot be taken back. */
enum { LASTING_KINDS = RECORDED_CALLS | RECORDED_COVERAGE | RECORDED_SCRIPTS };

static uint64_t latest_image_id;
static bool can_start_again = true, is_half_attached;

EXPORT struct attach_mailbox libtrace_attach_mailbox = {
    .version = ATTACH_VERSION,
    .peer = -1,
    .kinds = &recording_gate.kinds,
    .control = &recording_gate.control,
    .image_id = &latest_image_id,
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

/* Those of a preloaded library stay as they are. */
static bool switch_patches(const struct conversation *conversation)
{
    uint32_t count = 0;
    const struct patch_site *sites = image_library_is_late ? entry_patch_sites(&count) : NULL;
    return conversation_ask_to_switch(conversation, sites, count);
}

static bool is_patched(const struct loaded_module *module)
{
    uint32_t count;
    const struct patch_site *sites = entry_patch_sites(&count);
    for (uint32_t i = 0; i < count; i++)
        if (sites[i].entry >= module->start && sites[i].entry < module->end)
            return true;
    return false;
}

static void withdraw(void)
{
    hits_remove_all(REFUSAL_NONE);
    session_withdraw();
    if (image_library_is_late)
        rebind_undo_all();
    mailbox->phase = PHASE_WITHDRAWN;
}

static const char *attach(struct conversation *conversation)
{
    if (mailbox->phase != PHASE_IDLE)
        return "another command is attaching to it";
    if (!can_start_again)
        return "it was started with libtrace.so, for other kinds than the heap. Start it again";
    if (conversation->file < 0)
        return "it has no descriptor free. Raise its limit with prlimit --nofile";
    obey_filters(conversation->request->filters);
    if (conversation->request->lacks_allocator_signs)
        allocator_rule_out_hidden();
    modules_verify();
    const char *complaint = session_attach(conversation->request, conversation->lock, conversation->file);
    conversation->lock = conversation->file = -1;
    if (complaint)
        return complaint;
    latest_image_id = image_id();
    mailbox->phase = PHASE_DIVERTED;
    if (image_library_is_late)
        divert();
    else
        modules_announce(false);
    rewrite_running_modules(is_patched);
    if (image_is_writable() && switch_patches(conversation))
        return NULL;
    withdraw();
    return "its recording could not be started";
}

static const char *take_step(struct conversation *conversation)
{
    enum attach_step step = conversation->request->step;
    if (step == STEP_ATTACH) {
        is_half_attached = true;
        const char *complaint = attach(conversation);
        is_half_attached = false;
        return complaint;
    }
    if (step == STEP_WITHDRAW && mailbox->phase == PHASE_DIVERTED) {
        if (recording_peek(RECORDED_ANYTHING) != RECORDING_OFF)
            return "it is being recorded";
        modules_verify();
        if (!switch_patches(conversation))
            return "its code could not be put back";
        withdraw();
    } else if (step == STEP_RELEASE && mailbox->phase == PHASE_WITHDRAWN) {
        session_release();
        mailbox->phase = PHASE_IDLE;
    }
    return NULL;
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
    const char *complaint = "no request came";
    if (conversation_begin(&conversation, mailbox)) {
        image_is_attaching = true;
        complaint = take_step(&conversation);
        image_is_attaching = false;
    }
    conversation_end(&conversation, complaint);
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
    mailbox->thread_words[0] = thread_word_of(variables.self, NULL);
    mailbox->thread_words[1] = thread_word_of(&buffer_of_thread, variables.no_buffer);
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
    if (image_is_attaching || !is_half_attached)
        return;
    is_half_attached = false;
    mailbox->phase = PHASE_DIVERTED;
    problem_note(true,
                 "it was forked while libtrace was attaching to its parent, so its heap may be missing");
}

const struct observer attach_observer = {.forked = note_fork, .module_unloaded = rebind_forget};
