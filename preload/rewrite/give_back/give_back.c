#include "preload/rewrite/give_back/give_back.h"

#include <errno.h>
#include <sys/mman.h>

#include "preload/rewrite/give_back/restore.h"
#include "recorder/coverage/layouts.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/state/recording.h"
#include "recorder/store/problems.h"

enum { NO_PROTECTION_CHANGE = -1 };

struct request {
    uint32_t start, end;  /* offsets */
    enum refusal refusal; /* REFUSAL_NONE if nothing is to be given back */
};

static struct os_lock lock;

static struct logged_function *group_numbered(const struct module_copy *copy, uint32_t number)
{
    return &copy->undo.functions.items[number];
}

static bool change_state(struct logged_function *group, enum group_state from, enum group_state to)
{
    if (group->state != from)
        return false;
    group->state = to;
    return true;
}

static bool overlaps(const struct logged_function *function, struct request request)
{
    return function->start < request.end && function->end > request.start;
}

/* A program's own malloc is diverted in its copy. It stays, and so do the functions whose bytes it needs. */
static void pin_diverted(const struct module_copy *copy)
{
    FOR_EACH(function, copy->undo.functions)
    if (function->entry != NOWHERE && copy->code[function->entry] == OPCODE_LONG_JUMP)
        change_state(group_numbered(copy, function->group), GROUP_REWRITTEN, GROUP_PINNED);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH(byte, copy->undo.borrowed)
        if (byte->lender != NOWHERE && group_numbered(copy, byte->group)->state == GROUP_PINNED)
            changed |= change_state(group_numbered(copy, byte->lender), GROUP_REWRITTEN, GROUP_PINNED);
    }
}

/* A function that goes takes along those whose patches need its bytes. */
static bool choose_leaving(const struct module_copy *copy, struct request request)
{
    bool found = false;
    FOR_EACH(function, copy->undo.functions)
    if (overlaps(function, request))
        found |= change_state(group_numbered(copy, function->group), GROUP_REWRITTEN, GROUP_LEAVING);
    for (bool changed = true; changed; found |= changed) {
        changed = false;
        FOR_EACH(byte, copy->undo.borrowed)
        if ((byte->offset >= request.start && byte->offset < request.end) ||
            (byte->lender != NOWHERE && group_numbered(copy, byte->lender)->state == GROUP_LEAVING))
            changed |= change_state(group_numbered(copy, byte->group), GROUP_REWRITTEN, GROUP_LEAVING);
    }
    return found;
}

/* A mocking library may save a function's first bytes before it makes them writable, and write them back when
 * it is done. They then hold pieces of our patches. */
static bool choose_repairs(const struct module_copy *copy, struct request request)
{
    bool found = false;
    FOR_EACH(function, copy->undo.functions)
    {
        struct logged_function *group = group_numbered(copy, function->group);
        if (group->state == GROUP_GIVEN_BACK && overlaps(function, request) && function->patched_entry[0] &&
            restore_can_write(copy, function->start) &&
            memcmp((const void *)(copy->module->start + function->start), function->patched_entry,
                   LONG_JUMP_SIZE) == 0)
            found |= change_state(group, GROUP_GIVEN_BACK, GROUP_REPAIRING);
    }
    return found;
}

static void write_records(const struct module_copy *copy, enum group_state state)
{
    FOR_EACH(function, copy->undo.functions)
    {
        const struct logged_function *group = group_numbered(copy, function->group);
        if (group->state == state && image_status())
            layouts_note_given_back(copy->layout_number, group->refusal,
                                    copy->module->start - copy->module->bias + function->start,
                                    function->end - function->start, function->entry == NOWHERE);
    }
}

static void warn_once(struct module_copy *copy, const char *cause)
{
    if (!copy->has_warned)
        problem_note(true,
                     "%s: the program may have changed code that could not be given back, as %s. Such a "
                     "change has no effect; leave the module out of LIBTRACE_MODULES",
                     copy->module->path, cause);
    copy->has_warned = true;
}

static void serve(struct module_copy *copy, struct request request)
{
    bool has_work = choose_repairs(copy, request);
    if (request.refusal) {
        pin_diverted(copy);
        has_work |= choose_leaving(copy, request);
        FOR_EACH(function, copy->undo.functions)
        if (overlaps(function, request) && group_numbered(copy, function->group)->state == GROUP_PINNED)
            warn_once(copy, "the recorder has diverted a function there");
    }
    if (!has_work)
        return;
    FOR_EACH(group, copy->undo.functions)
    if (group->state == GROUP_LEAVING)
        group->refusal = request.refusal;
    write_records(copy, GROUP_LEAVING);
    if (!restore_groups(copy))
        warn_once(copy, "the system refused the memory for it");
    FOR_EACH(group, copy->undo.functions)
    if (group->state == GROUP_LEAVING || group->state == GROUP_REPAIRING)
        group->state = GROUP_GIVEN_BACK;
}

static void serve_locked(struct module_copy *copy, struct request request, int protection)
{
    int saved_errno = errno;
    uint64_t signals = os_block_signals();
    image_ensure_started();
    recording_hide_begin();
    if (os_lock_take(&lock)) {
        serve(copy, request);
        if (protection != NO_PROTECTION_CHANGE)
            restore_note_protection(copy, request.start, request.end, protection);
        os_lock_release(&lock);
    }
    recording_hide_end();
    os_restore_signals(signals);
    errno = saved_errno;
}

static void visit_copies(uintptr_t start, uintptr_t end, enum refusal refusal, int protection)
{
    for (struct module_copy *copy = copies_first(); copy; copy = copy->next) {
        const struct loaded_module *module = copy->module;
        if (!module || !copy->code || copy->is_dormant || start >= end || end <= module->start ||
            start >= module->start + copy->original_size)
            continue;
        uintptr_t size = end - module->start;
        struct request request = {start > module->start ? (uint32_t)(start - module->start) : 0,
                                  size < copy->original_size ? (uint32_t)size : copy->original_size, refusal};
        serve_locked(copy, request, protection);
    }
}

void give_back_before_protect(uintptr_t address, size_t size, int protection)
{
    bool keeps_code = (protection & (PROT_WRITE | PROT_EXEC)) == PROT_EXEC;
    if (address % os_page_size() == 0)
        visit_copies(address, round_up(address + size, os_page_size()),
                     keeps_code ? REFUSAL_NONE : REFUSAL_PATCHED,
                     protection & (PROT_READ | PROT_WRITE | PROT_EXEC));
}

void give_back_range(uintptr_t address, size_t size, enum refusal refusal)
{
    visit_copies(address, address + size, refusal, NO_PROTECTION_CHANGE);
}

static void publish_in_child(void)
{
    lock = (struct os_lock){0};
    for (const struct module_copy *copy = copies_first(); copy; copy = copy->next)
        if (copy->module && copy->code && !copy->is_dormant)
            write_records(copy, GROUP_GIVEN_BACK);
}

const struct observer given_back_observer = {.forked = publish_in_child};
