/* posix_spawn and its kin: they log the launch, and give the child what it needs to join the recording. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/hooks/process/child_environment.h"
#include "preload/hooks/table/hook.h"
#include "recorder/state/observers.h"
#include "recorder/store/problems.h"
#include "recorder/store/process_notes.h"
#include "recorder/store/thread.h"

/* 0 if it is not known. Not pidfd_getpid, whose system calls the target's seccomp filter may forbid. */
static uint32_t pid_of_pidfd(int descriptor)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/thread-self/fdinfo/%d", descriptor);
    const char *field = os_read_file(text, text, sizeof text) > 0 ? strstr(text, "\nPid:") : NULL;
    long pid = field ? strtol(field + strlen("\nPid:"), NULL, 10) : 0;
    return pid > 0 ? (uint32_t)pid : 0;
}

enum spawn_result { GIVES_PID, GIVES_PIDFD };

static int spawn(__typeof__(posix_spawn) *next, enum spawn_result kind, int *result, const char *program,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const arguments[], char *const environment[])
{
    struct child_environment child;
    int own_result, *id = result || kind == GIVES_PIDFD ? result : &own_result;
    child_environment_init(&child, program, environment, ORIGIN_SPAWN);
    int error = next(id, program, actions, attributes, arguments, child.entries);
    if (!error) {
        uint32_t pid = kind == GIVES_PID ? (uint32_t)*id : id ? pid_of_pidfd(*id) : 0;
        process_note_launch(child.launch, ORIGIN_SPAWN, pid, program);
    }
    child_environment_deinit(&child);
    thread_renew_time();
    return error;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[])
{
    return spawn(NEXT(posix_spawn), GIVES_PID, pid, path, actions, attributes, arguments, environment);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[])
{
    return spawn(NEXT(posix_spawnp), GIVES_PID, pid, file, actions, attributes, arguments, environment);
}

/* These two came with glibc 2.39, and give a descriptor in place of the pid. */
int hook_pidfd_spawn(int *descriptor, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
    return spawn(ORIGINAL(hook_pidfd_spawn), GIVES_PIDFD, descriptor, path, actions, attributes, arguments,
                 environment);
}

int hook_pidfd_spawnp(int *descriptor, const char *file, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
    return spawn(ORIGINAL(hook_pidfd_spawnp), GIVES_PIDFD, descriptor, file, actions, attributes, arguments,
                 environment);
}

static void divert_pidfd_spawn(struct loaded_module *module)
{
    struct rebinding rebindings[HOOK_GROUP_MAX_SIZE];
    size_t count = ORIGINAL(hook_pidfd_spawn) || !lookup_is_c_library(module->map)
                       ? 0
                       : hook_group_prepare(HOOKS_OF_PIDFD_SPAWN, module, rebindings);
    if (!count)
        return;
    if (!rebind_is_needed((const char *const[]){"pidfd_spawn", "pidfd_spawnp", NULL}))
        rebind_symbols(module, rebindings, count);
    else if (!rebind(module, rebindings, count))
        problem_note(true, "children that pidfd_spawn starts may be missing: it could not be rebound");
}

const struct observer spawn_observer = {.module_loaded = divert_pidfd_spawn};
