#include "recorder/store/thread.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>

#include "recorder/format/process_records.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/file/output.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/ring/summary.h"

enum {
    THREAD_NAME_SIZE = 16,
    FIRST_FULL_SWEEP = 16,
    KEYS_WITHOUT_ALLOCATION = 32,
    /* A hook that starts this little above one that seems still to run has replaced it on the same stack. */
    SAME_STACK_DISTANCE = 2048,
    /* Any number of coroutines can be suspended inside hooks. So that the levels do not run out, a hook that
     * needs a later one blocks signals. */
    INTERRUPTIBLE_LEVELS = 8
};

struct thread {
    struct thread *next;
    uint32_t number, tid;
    pthread_t handle;
    bool has_ended; /* its destructors have run; it may not be gone yet */
    char name[THREAD_NAME_SIZE];
    struct buffer *buffers[THREAD_LEVEL_COUNT];
};

static struct buffer no_buffer = {.user = 1};
__thread struct buffer *buffer_of_thread = &no_buffer;
static __thread struct thread *self;

static struct registry {
    struct os_lock lock;
    struct thread *in_use, *free;
    uint32_t last_number, in_use_count, ended_count, after_full_sweep;
} registry;

static pthread_key_t end_key;
static bool has_end_key;

uint32_t thread_library_id(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? (uint32_t)~clock >> 3 : 0;
}

/* Asked by a new thread. Its having the other's handle is an answer that no seccomp filter can forbid. */
static bool is_gone(const struct thread *thread)
{
    return pthread_equal(thread->handle, pthread_self()) ||
           os_call(SYS_tgkill, image_status()->identity.pid, thread->tid, 0) == -ESRCH;
}

/* The C library frees memory after a thread's last destructor, and a thread may make its first event then. So
 * only the kernel knows when one is done. Sweeps are spaced so that each thread costs a few calls. */
static void sweep(void)
{
    bool is_full = registry.in_use_count >= 2 * registry.after_full_sweep + FIRST_FULL_SWEEP;
    if (!is_full && registry.ended_count * 4 <= registry.in_use_count)
        return;
    for (struct thread **link = &registry.in_use, *thread; (thread = *link);) {
        if ((is_full || thread->has_ended) && is_gone(thread)) {
            *link = thread->next;
            thread->next = registry.free;
            registry.free = thread;
            registry.in_use_count--;
            registry.ended_count -= thread->has_ended;
        } else {
            link = &thread->next;
        }
    }
    if (is_full)
        registry.after_full_sweep = registry.in_use_count;
}

static void rename_thread(struct thread *thread, const char *name)
{
    char asked[THREAD_NAME_SIZE] = "";
    if (!name) {
        if (os_call(SYS_prctl, PR_GET_NAME, asked) < 0)
            return;
        name = asked;
    }
    size_t size = strnlen(name, THREAD_NAME_SIZE - 1);
    if (memcmp(thread->name, name, size) == 0 && !thread->name[size])
        return;
    *(char *)mempcpy(thread->name, name, size) = 0;
    process_note_thread_name(thread->number, thread->name);
}

static struct thread *enrol(void)
{
    bool is_own_process = image_is_this_process();
    if (!registry.free && is_own_process)
        sweep();
    struct thread *thread = registry.free ? registry.free : memory_allocate(sizeof *thread);
    if (!thread) {
        output_fail(-ENOMEM);
        return NULL;
    }
    long tid = is_own_process ? os_call(SYS_gettid) : -1;
    registry.free = thread->next;
    thread->next = registry.in_use;
    thread->number = ++registry.last_number;
    thread->tid = tid > 0 ? (uint32_t)tid : thread_library_id();
    thread->handle = pthread_self();
    thread->has_ended = false;
    thread->name[0] = 0;
    registry.in_use = thread;
    registry.in_use_count++;
    rename_thread(thread, NULL);
    return thread;
}

static void write_end(void)
{
    struct buffer *buffer = buffer_enter();
    if (!buffer)
        return;
    uint64_t ticks = clock_ticks();
    buffer_stamp(buffer, ticks);
    if (buffer_write_extended(buffer, PROCESS_THREAD_END, NULL, 0, NULL, 0))
        summaries_end_thread(buffer, ticks);
    buffer_leave(buffer);
}

/* Asks to be called again until the last round, so that it follows the target's own destructors. */
static void end_thread(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(end_key, (char *)round + 1);
        return;
    }
    if (!image_is_writable() || !self)
        return;
    uint64_t signals = os_block_signals();
    for (size_t level = 0; level < THREAD_LEVEL_COUNT; level++)
        if (self->buffers[level] && self->buffers[level]->user)
            buffer_recover(self->buffers[level]);
    OBSERVERS_CALL(thread_ended);
    write_end();
    if (os_lock_take(&registry.lock)) {
        rename_thread(self, NULL);
        self->has_ended = true;
        registry.ended_count++;
        os_lock_release(&registry.lock);
    }
    os_restore_signals(signals);
}

static struct buffer *new_buffer(const struct thread *thread, uint8_t level)
{
    struct buffer *buffer = buffer_new(level);
    return buffer && buffer_take(buffer, thread->number, thread->tid) ? buffer : NULL;
}

static bool attach(void)
{
    if (!os_lock_take(&registry.lock))
        return false;
    if (!has_end_key)
        has_end_key = pthread_key_create(&end_key, end_thread) == 0;
    struct thread *thread = enrol();
    os_lock_release(&registry.lock);
    if (!thread)
        return false;
    for (size_t level = 0; level < THREAD_LEVEL_COUNT; level++)
        if (thread->buffers[level] && !buffer_take(thread->buffers[level], thread->number, thread->tid))
            return false;
    if (!thread->buffers[0] && !(thread->buffers[0] = new_buffer(thread, 0)))
        return false;
    if (!buffer_seal(thread->buffers[0]))
        return false;
    self = thread;
    buffer_of_thread = thread->buffers[0];
    if (has_end_key && end_key < KEYS_WITHOUT_ALLOCATION)
        pthread_setspecific(end_key, (void *)1);
    return true;
}

bool thread_attach(void)
{
    if (likely(self))
        return true;
    uint64_t signals = os_block_signals();
    bool attached = image_is_writable() && (self || attach());
    os_restore_signals(signals);
    return attached;
}

/* A signal handler may fork at any point, and a child that is not recorded has no `self`. */
static struct buffer *buffer_at_level(unsigned level)
{
    struct thread *thread = __atomic_load_n(&self, __ATOMIC_RELAXED);
    if (thread && !thread->buffers[level]) {
        uint64_t signals = os_block_signals();
        if (thread == self && !thread->buffers[level])
            thread->buffers[level] = new_buffer(thread, level);
        os_restore_signals(signals);
    }
    return thread ? thread->buffers[level] : NULL;
}

static struct buffer *claim_level(unsigned first, unsigned end, uintptr_t stack_pointer)
{
    for (unsigned level = first; level < end; level++) {
        struct buffer *buffer = buffer_at_level(level);
        if (!buffer)
            break;
        if (stack_pointer - buffer->user < SAME_STACK_DISTANCE)
            buffer_recover(buffer);
        if (buffer_claim(buffer, stack_pointer))
            return buffer;
        buffer->time_is_due = true;
    }
    return NULL;
}

static struct buffer *claim_free_level(uintptr_t stack_pointer)
{
    struct buffer *buffer = claim_level(0, INTERRUPTIBLE_LEVELS, stack_pointer);
    if (buffer)
        return buffer;
    uint64_t signals = os_block_signals();
    buffer = claim_level(INTERRUPTIBLE_LEVELS, THREAD_LEVEL_COUNT, stack_pointer);
    if (!buffer) {
        os_restore_signals(signals);
        return NULL;
    }
    buffer->signals = signals;
    buffer->blocks_signals = true;
    return buffer;
}

struct buffer *buffer_enter_slowly(uintptr_t stack_pointer)
{
    struct buffer *buffer = thread_attach() ? claim_free_level(stack_pointer) : NULL;
    if (!buffer) {
        if (image_is_writable())
            image_note_lost_event();
        return NULL;
    }
    if ((buffer->next <= buffer->limit && *buffer->control == buffer->control_seen) || buffer_seal(buffer))
        return buffer;
    buffer_leave(buffer);
    return NULL;
}

void buffer_note_jump(uintptr_t stack_pointer, bool (*is_callers)(uintptr_t address))
{
    if (!self)
        return;
    /* Distances that wrap round also hold where the handler runs on another stack, above or below. */
    uintptr_t here = cpu_stack_pointer();
    for (size_t level = THREAD_LEVEL_COUNT; level-- > 0;) {
        struct buffer *buffer = self->buffers[level];
        uintptr_t user = buffer ? buffer->user : 0;
        if (!user || user - here >= stack_pointer - here)
            continue;
        /* A jump to another coroutine abandons nothing: one may lead back. */
        if (!is_callers(stack_pointer))
            return;
        if (is_callers(user))
            buffer_recover(buffer);
    }
}

void thread_note_name(pthread_t handle, const char *name)
{
    uint64_t signals = os_block_signals();
    if (os_lock_take(&registry.lock)) {
        /* Newest first, as handles are reused. */
        struct thread *thread = pthread_equal(handle, pthread_self()) ? self : registry.in_use;
        while (thread && !pthread_equal(thread->handle, handle))
            thread = thread->next;
        if (thread && !thread->has_ended)
            rename_thread(thread, name);
        os_lock_release(&registry.lock);
    }
    os_restore_signals(signals);
}

void thread_renew_time(void)
{
    if (self)
        buffer_of_thread->time_is_due = true;
}

void thread_forget_all(void)
{
    registry = (struct registry){0};
    self = NULL;
    buffer_of_thread = &no_buffer;
}

static void free_threads(struct thread *thread)
{
    for (struct thread *next; thread; thread = next) {
        next = thread->next;
        for (size_t level = 0; level < THREAD_LEVEL_COUNT; level++)
            buffer_free(thread->buffers[level]);
        memory_free(thread, sizeof *thread);
    }
}

void thread_free_all(void)
{
    free_threads(registry.in_use);
    free_threads(registry.free);
    thread_forget_all();
}

struct thread_variables thread_variables(void)
{
    return (struct thread_variables){(const void *)&self, &no_buffer};
}
