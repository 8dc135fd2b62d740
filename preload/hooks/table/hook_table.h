/* Every function that the library stands in for. The linker's list of exports, the rebinding and the slots
 * of the original functions are all made from it, so it holds nothing but macros.
 *
 *   EXPORTED(name)                    the loader finds ours first, under the same name
 *   REBOUND(function, symbol, group)  references to a library's `symbol` are turned to our `function`
 *
 * A name is rebound where exporting it would mislead: programs test for pidfd_spawn, and a C program has no
 * operator new. Other allocators' entries are rebound likewise, by the rows of allocator_entries.h. */
#ifndef PRELOAD_HOOKS_TABLE_HOOK_TABLE_H
#define PRELOAD_HOOKS_TABLE_HOOK_TABLE_H

#include "preload/hooks/table/allocator_entries.h"

/* clang-format off */
#define HEAP_HOOKS(EXPORTED) MALLOC_FAMILY(EXPORTED, )
#define MAPPING_HOOKS(EXPORTED) \
    EXPORTED(mmap) EXPORTED(mmap64) EXPORTED(mremap) EXPORTED(munmap) EXPORTED(brk) EXPORTED(sbrk)
#define CALL_HOOKS(EXPORTED) \
    EXPORTED(__cyg_profile_func_enter) EXPORTED(__cyg_profile_func_exit) EXPORTED(longjmp) \
    EXPORTED(_longjmp) EXPORTED(siglongjmp) EXPORTED(__longjmp_chk)
#define CODE_HOOKS(EXPORTED) \
    EXPORTED(mprotect) EXPORTED(pkey_mprotect) EXPORTED(pwrite) EXPORTED(pwrite64) EXPORTED(lseek) \
    EXPORTED(lseek64) EXPORTED(_dl_find_object) EXPORTED(backtrace)
#define LOADER_HOOKS(EXPORTED) \
    EXPORTED(__gmon_start__) EXPORTED(dlclose) EXPORTED(__asan_default_options)
#define PROCESS_HOOKS(EXPORTED) \
    EXPORTED(fork) EXPORTED(_Fork) EXPORTED(clone) EXPORTED(daemon) EXPORTED(posix_spawn) \
    EXPORTED(posix_spawnp) EXPORTED(system) EXPORTED(popen) EXPORTED(wordexp) EXPORTED(execl) \
    EXPORTED(execle) EXPORTED(execlp) EXPORTED(execv) EXPORTED(execve) EXPORTED(execveat) \
    EXPORTED(execvp) EXPORTED(execvpe) EXPORTED(fexecve) EXPORTED(wait) EXPORTED(wait3) EXPORTED(wait4) \
    EXPORTED(waitid) EXPORTED(waitpid) EXPORTED(_exit) EXPORTED(_Exit) EXPORTED(quick_exit) \
    EXPORTED(pthread_setname_np)
#define SANDBOX_HOOKS(EXPORTED) \
    EXPORTED(close) EXPORTED(close_range) EXPORTED(closefrom) EXPORTED(dup) EXPORTED(dup2) \
    EXPORTED(dup3) EXPORTED(fcntl) EXPORTED(fcntl64) EXPORTED(fstat) EXPORTED(fstat64) \
    EXPORTED(__fxstat) EXPORTED(__fxstat64) EXPORTED(readdir) EXPORTED(readdir64) EXPORTED(prctl) \
    EXPORTED(prlimit) EXPORTED(prlimit64) EXPORTED(setrlimit) EXPORTED(setrlimit64)

/* Rebound, so that they cost nothing unless libcalls are recorded. */
#define LOCK_FUNCTIONS(X, ...) \
    X(pthread_mutex_lock, __VA_ARGS__) X(pthread_mutex_timedlock, __VA_ARGS__) \
    X(pthread_mutex_clocklock, __VA_ARGS__) X(pthread_mutex_unlock, __VA_ARGS__) \
    X(pthread_rwlock_rdlock, __VA_ARGS__) X(pthread_rwlock_timedrdlock, __VA_ARGS__) \
    X(pthread_rwlock_clockrdlock, __VA_ARGS__) X(pthread_rwlock_wrlock, __VA_ARGS__) \
    X(pthread_rwlock_timedwrlock, __VA_ARGS__) X(pthread_rwlock_clockwrlock, __VA_ARGS__) \
    X(pthread_rwlock_unlock, __VA_ARGS__) X(pthread_cond_wait, __VA_ARGS__) \
    X(pthread_cond_timedwait, __VA_ARGS__) X(pthread_cond_clockwait, __VA_ARGS__) X(mtx_lock, __VA_ARGS__) \
    X(mtx_timedlock, __VA_ARGS__) X(mtx_unlock, __VA_ARGS__) X(cnd_wait, __VA_ARGS__) \
    X(cnd_timedwait, __VA_ARGS__) X(pthread_mutex_trylock, __VA_ARGS__) X(mtx_trylock, __VA_ARGS__) \
    X(pthread_rwlock_tryrdlock, __VA_ARGS__) X(pthread_rwlock_trywrlock, __VA_ARGS__)
#define LOCK_HOOK(name, REBOUND) REBOUND(hook_##name, #name, HOOKS_OF_LOCKS)

#define ATTACH_ENTRIES(EXPORTED) EXPORTED(libtrace_attach_mailbox) EXPORTED(libtrace_attach_step)

/* Those that `libtrace attach` rebinds, where the C library or one before it has them. It patches the heap's. */
#define LATE_HOOKS(EXPORTED) \
    MAPPING_HOOKS(EXPORTED) CALL_HOOKS(EXPORTED) CODE_HOOKS(EXPORTED) PROCESS_HOOKS(EXPORTED) \
    SANDBOX_HOOKS(EXPORTED) EXPORTED(dlclose) EXPORTED(syscall)

#define HOOK_TABLE(EXPORTED, REBOUND) \
    HEAP_HOOKS(EXPORTED) MAPPING_HOOKS(EXPORTED) CALL_HOOKS(EXPORTED) CODE_HOOKS(EXPORTED) \
    LOADER_HOOKS(EXPORTED) PROCESS_HOOKS(EXPORTED) SANDBOX_HOOKS(EXPORTED) \
    EXPORTED(syscall) EXPORTED(libtrace_request_v1) ATTACH_ENTRIES(EXPORTED) \
    LOCK_FUNCTIONS(LOCK_HOOK, REBOUND) \
    REBOUND(hook_new, "_Znwm", HOOKS_OF_OPERATOR_NEW) \
    REBOUND(hook_aligned_new, "_ZnwmSt11align_val_t", HOOKS_OF_OPERATOR_NEW) \
    REBOUND(hook_pidfd_spawn, "pidfd_spawn", HOOKS_OF_PIDFD_SPAWN) \
    REBOUND(hook_pidfd_spawnp, "pidfd_spawnp", HOOKS_OF_PIDFD_SPAWN)
/* clang-format on */

/* For the rows that a use of the table passes over. */
#define HOOK_SKIP(...)

#endif
