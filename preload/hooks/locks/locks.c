/* With --record libcalls, the C library's locks are rebound in every module, measured or not. A hook only
 * looks at the lock, and then makes the very call that it stands in for. A lock that is taken between the
 * look and the call is waited for with no record here: that wait has its time, but no holder. */
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "preload/base/late_words.h"
#include "preload/hooks/table/hook.h"
#include "recorder/libcalls/lock_waits.h"
#include "recorder/state/image.h"
#include "recorder/store/problems.h"
#include "recorder/store/thread.h"

/* glibc's bits in a rwlock's __readers, and those of a mutex's __kind that give its type. */
enum { RWLOCK_WRITE_PHASE = 1, RWLOCK_HAS_WRITER = 2, RWLOCK_ONE_READER = 8, MUTEX_TYPE_MASK = 3 };

enum { MUTEX_HAS_CEILING = 64 };

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* Whether the call will wait, and then for which thread, or 0. */
static ALWAYS_INLINE bool will_wait(const void *lock, enum lock_mode mode, uint32_t *holder)
{
    if (mode == LOCK_MUTEX) {
        const struct __pthread_mutex_s *mutex = lock;
        /* One with a priority ceiling keeps that in the word while it is free. */
        if (likely(!PEEK(mutex->__lock)) || (!PEEK(mutex->__owner) && mutex->__kind & MUTEX_HAS_CEILING))
            return false;
        *holder = (uint32_t)PEEK(mutex->__owner);
        int type = mutex->__kind & MUTEX_TYPE_MASK;
        return (type != PTHREAD_MUTEX_RECURSIVE && type != PTHREAD_MUTEX_ERRORCHECK) ||
               *holder != thread_library_id();
    }
    const struct __pthread_rwlock_arch_t *rwlock = lock;
    unsigned state = PEEK(rwlock->__readers);
    *holder = (uint32_t)PEEK(rwlock->__cur_writer);
    if (mode == LOCK_WRITE)
        return state & RWLOCK_HAS_WRITER || state >= RWLOCK_ONE_READER;
    return state & RWLOCK_HAS_WRITER &&
           (state & RWLOCK_WRITE_PHASE || rwlock->__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

static bool is_held_again(const struct __pthread_mutex_s *mutex)
{
    return (mutex->__kind & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE && mutex->__count > 1;
}

/* A woken waiter may get no processor for a while. Whoever takes the lock meanwhile has held it only since.
 */
static __attribute__((noinline)) void record_take(const void *lock, enum lock_mode mode, void *return_address)
{
    const struct __pthread_rwlock_arch_t *rwlock = lock;
    bool was_held = mode == LOCK_MUTEX
                        ? is_held_again(lock)
                        : mode == LOCK_READ && PEEK(rwlock->__readers) >= 2 * RWLOCK_ONE_READER;
    if (!was_held)
        libcall_events_lock(LIBCALL_LOCK_TAKEN, &(struct lock_use){lock, mode, (uintptr_t)return_address}, 0);
}

static __attribute__((noinline)) void record_release(const void *lock, bool is_mutex, void *return_address)
{
    const struct __pthread_rwlock_arch_t *rwlock = lock;
    enum lock_mode mode = is_mutex ? LOCK_MUTEX : PEEK(rwlock->__cur_writer) ? LOCK_WRITE : LOCK_READ;
    if (!is_mutex || !is_held_again(lock))
        libcall_events_lock(LIBCALL_LOCK_RELEASED, &(struct lock_use){lock, mode, (uintptr_t)return_address},
                            0);
}

#define RETURN_WITHOUT_WAITING(name, mode, ...)               \
    if (likely(!lock_has_waiters(lock)))                      \
        return ORIGINAL(hook_##name)(__VA_ARGS__);            \
    int result = ORIGINAL(hook_##name)(__VA_ARGS__);          \
    if (result == 0)                                          \
        record_take(lock, mode, __builtin_return_address(0)); \
    return result

/* Each takes the function's name, its parameters, and the same as arguments. The lock is called `lock`. */
#define TAKING(name, mode, parameters, ...)                                               \
    PASSES_THROUGH int hook_##name parameters                                             \
    {                                                                                     \
        uint32_t holder;                                                                  \
        if (likely(!will_wait(lock, mode, &holder))) {                                    \
            RETURN_WITHOUT_WAITING(name, mode, __VA_ARGS__);                              \
        }                                                                                 \
        const struct lock_use use = {lock, mode, (uintptr_t)__builtin_return_address(0)}; \
        lock_wait_begin(&use, holder);                                                    \
        int result = ORIGINAL(hook_##name)(__VA_ARGS__);                                  \
        lock_wait_end(&use, result == 0 || result == EOWNERDEAD);                         \
        return result;                                                                    \
    }

#define RELEASING(name, is_mutex, parameters, ...)                       \
    int hook_##name parameters                                           \
    {                                                                    \
        if (unlikely(lock_has_waiters(lock)))                            \
            record_release(lock, is_mutex, __builtin_return_address(0)); \
        return ORIGINAL(hook_##name)(__VA_ARGS__);                       \
    }

#define TRYING(name, mode, parameters, ...)              \
    int hook_##name parameters                           \
    {                                                    \
        RETURN_WITHOUT_WAITING(name, mode, __VA_ARGS__); \
    }

#define AWAITING(name, parameters, ...)                                 \
    PASSES_THROUGH int hook_##name parameters                           \
    {                                                                   \
        if (unlikely(lock_has_waiters(lock)))                           \
            record_release(lock, true, __builtin_return_address(0));    \
        int result = ORIGINAL(hook_##name)(__VA_ARGS__);                \
        if (unlikely(lock_has_waiters(lock)))                           \
            record_take(lock, LOCK_MUTEX, __builtin_return_address(0)); \
        return result;                                                  \
    }

#define UNTIL const struct timespec *until

/* clang-format off */
TAKING(pthread_mutex_lock, LOCK_MUTEX, (pthread_mutex_t *lock), lock)
TAKING(pthread_mutex_timedlock, LOCK_MUTEX, (pthread_mutex_t *lock, UNTIL), lock, until)
TAKING(pthread_mutex_clocklock, LOCK_MUTEX, (pthread_mutex_t *lock, clockid_t clock, UNTIL), lock, clock, until)
TAKING(pthread_rwlock_rdlock, LOCK_READ, (pthread_rwlock_t *lock), lock)
TAKING(pthread_rwlock_timedrdlock, LOCK_READ, (pthread_rwlock_t *lock, UNTIL), lock, until)
TAKING(pthread_rwlock_clockrdlock, LOCK_READ, (pthread_rwlock_t *lock, clockid_t clock, UNTIL), lock, clock, until)
TAKING(pthread_rwlock_wrlock, LOCK_WRITE, (pthread_rwlock_t *lock), lock)
TAKING(pthread_rwlock_timedwrlock, LOCK_WRITE, (pthread_rwlock_t *lock, UNTIL), lock, until)
TAKING(pthread_rwlock_clockwrlock, LOCK_WRITE, (pthread_rwlock_t *lock, clockid_t clock, UNTIL), lock, clock, until)
TAKING(mtx_lock, LOCK_MUTEX, (mtx_t *lock), lock)
TAKING(mtx_timedlock, LOCK_MUTEX, (mtx_t *lock, UNTIL), lock, until)
TRYING(pthread_mutex_trylock, LOCK_MUTEX, (pthread_mutex_t *lock), lock)
TRYING(pthread_rwlock_tryrdlock, LOCK_READ, (pthread_rwlock_t *lock), lock)
TRYING(pthread_rwlock_trywrlock, LOCK_WRITE, (pthread_rwlock_t *lock), lock)
TRYING(mtx_trylock, LOCK_MUTEX, (mtx_t *lock), lock)
RELEASING(mtx_unlock, true, (mtx_t *lock), lock)
RELEASING(pthread_mutex_unlock, true, (pthread_mutex_t *lock), lock)
RELEASING(pthread_rwlock_unlock, false, (pthread_rwlock_t *lock), lock)
AWAITING(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), condition, lock)
AWAITING(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *lock, UNTIL), condition, lock, until)
AWAITING(pthread_cond_clockwait, (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, UNTIL),
         condition, lock, clock, until)
AWAITING(cnd_wait, (cnd_t *condition, mtx_t *lock), condition, lock)
AWAITING(cnd_timedwait, (cnd_t *condition, mtx_t *lock, UNTIL), condition, lock, until)
/* clang-format on */

/* A program that was linked before glibc 2.34 asks for the same functions under older versions. */
static void rebind_older_versions(const struct loaded_module *module, const struct rebinding *current)
{
    for (const Elf64_Sym *symbol = NULL;
         (symbol = lookup_older_version(module->map, current->symbol, symbol));)
        if (module->bias + symbol->st_value == current->original)
            rebind_symbols(module, &(struct rebinding){symbol, current->original, current->replacement}, 1);
}

static void divert_locks(struct loaded_module *module)
{
    if (!(image_settings.recorded & RECORDED_LIBCALLS) || ORIGINAL(hook_pthread_mutex_lock) ||
        !lookup_is_c_library(module->map))
        return;
    struct rebinding rebindings[HOOK_GROUP_MAX_SIZE];
    size_t count = hook_group_prepare(HOOKS_OF_LOCKS, module, rebindings);
    if (!count || !rebind(module, rebindings, count))
        problem_note(true, "the holders of some locks are missing: the lock functions could not be rebound");
    for (size_t index = 0; index < count; index++)
        rebind_older_versions(module, &rebindings[index]);
}

const struct observer locks_observer = {.module_loaded = divert_locks};
